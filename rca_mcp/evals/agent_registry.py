"""Finds the agent for each name that `eval` accepts: a built-in agent, a user's function or program, or a model."""

import hashlib
import inspect
import re
import sys
from dataclasses import dataclass, field
from functools import partial, reduce
from importlib import import_module
from importlib.machinery import PathFinder
from importlib.util import find_spec
from pathlib import Path

from pydantic import JsonValue

from rca_mcp.agents.llm.models import ModelConfig
from rca_mcp.agents.llm.spending import EpisodeAccount
from rca_mcp.agents.oracle import oracle
from rca_mcp.agents.provider import fit_to_save, without_secrets
from rca_mcp.agents.toolbox import Agent, Toolbox
from rca_mcp.domain.answer_key import AnswerKey
from rca_mcp.errors import InputError, nearest
from rca_mcp.evals.command_agent import CommandAgent, ServeExam
from rca_mcp.evals.command_line import CommandLine

LLM = "llm"
ORACLE = "oracle"
SHORTCUTS = "shortcuts"
"""The name that selects all the shortcut agents at once."""
SHORTCUT_PREFIX = "shortcut:"

_COMMAND = re.compile(r"(?:(?P<name>[\w.+-]+)=)?command:(?P<line>.*)", re.DOTALL)
_BUILT_IN = {"analyst": "rca_mcp.agents.analyst:play", "random": "rca_mcp.agents.chance:play"}


@dataclass(frozen=True)
class AgentSpec:
    """An agent's name in the results and how to create it, in a form that can be sent to a worker."""

    name: str
    model: ModelConfig | None = None
    command: CommandAgent | None = None
    import_folder: Path | None = None
    """The folder that is put first on the import path, for a user's own agent."""
    settings: dict[str, JsonValue] = field(default_factory=dict)
    """The settings that affect its scores. A run is not resumed if they have changed."""
    account: EpisodeAccount | None = None
    """Where a model records the cost of one episode. The runner sets it for each task."""

    def agent(self, key: AnswerKey) -> Agent:
        """A new function to play one episode, for any but a command agent. Only the oracle is given `key`."""
        if self.model:
            from rca_mcp.agents.llm.loop import LlmAgent

            return LlmAgent(self.model, self.account)
        if self.name == ORACLE:
            return partial(_read_briefing_then_play, oracle(key))
        if self.name.startswith(SHORTCUT_PREFIX):
            return _shortcuts()[self.name]
        return _import_agent(_BUILT_IN.get(self.name, self.name), self.import_folder)


def agents_named(name: str, serve: ServeExam) -> list[AgentSpec]:
    """The agents of one `--agent`: a built-in name, `shortcuts`, a user's function, or `[NAME=]command:LINE`."""
    if (command := _COMMAND.fullmatch(name)) and not _is_in_module_called_command(name):
        line = CommandLine.parse(command["line"])
        shown = command["name"] or without_secrets(name)
        return [
            AgentSpec(shown, command=CommandAgent(line, serve), settings={"command or files": line.digest})
        ]
    if name == ORACLE or name in _BUILT_IN:
        return [AgentSpec(name)]
    if ":" in name and not name.startswith(SHORTCUT_PREFIX):
        return [_user_agent_spec(name)]
    shortcuts = _shortcuts()
    if found := [one for one in shortcuts if name in (SHORTCUTS, one, one.removeprefix(SHORTCUT_PREFIX))]:
        return [AgentSpec(one) for one in found]
    known = [ORACLE, *_BUILT_IN, LLM, SHORTCUTS]
    hint = "".join(f" (did you mean {one}?)" for one in nearest(name, [*known, *shortcuts], 1))
    choices = ", ".join([*known, f"{SHORTCUT_PREFIX}NAME", "command:LINE", "module:callable"])
    raise InputError(f"no agent is called {name!r}{hint}; give {choices} or file.py:callable")


def llm_agent_spec(model: ModelConfig) -> AgentSpec:
    """The `llm` agent for `model`. Raises `InputError` if its provider's client isn't installed."""
    if find_spec(library := model.client_library) is None:
        raise InputError(
            f"the llm agent needs the {library} client: pip install '.[llm]' in a clone of rca-mcp"
        )
    return AgentSpec(model.name, model, settings=model.scored_settings())


def _is_in_module_called_command(name: str) -> bool:
    """Whether `name` is a function in a user's module `command`, as it was before there were command agents."""
    is_function = re.fullmatch(r"command:[^\W\d][\w.]*", name) is not None
    return is_function and PathFinder.find_spec("command", [str(Path.cwd()), *sys.path]) is not None


def _shortcuts() -> dict[str, Agent]:
    from rca_mcp.agents import shortcuts

    return {SHORTCUT_PREFIX + name: agent for name, agent in shortcuts.SHORTCUTS.items()}


def _read_briefing_then_play(agent: Agent, toolbox: Toolbox) -> None:
    """Calls `get_status` first. The oracle has no need to, but a training example should show it."""
    toolbox.call("get_status")
    agent(toolbox)


def _user_agent_spec(name: str) -> AgentSpec:
    """Loads a user's agent to check it, and records a hash of its module's source."""
    where = name.rpartition(":")[0]
    import_folder = _folder_of(Path(where)) if where.endswith(".py") else Path.cwd()
    agent = _import_agent(name, import_folder)
    try:
        inspect.signature(agent).bind(Toolbox)
    except (TypeError, ValueError):
        raise InputError(f"{name} is no agent: an agent is a function of one argument, the toolbox") from None
    file = sys.modules[_module_of(name)].__file__
    code = hashlib.sha256(Path(file).read_bytes()).hexdigest() if file and Path(file).is_file() else None
    return AgentSpec(name, import_folder=import_folder, settings={"code": code})


def _folder_of(file: Path) -> Path:
    """The folder to import `file` from.

    Refuses a file that has the name of a module already imported, since Python would return that module.
    """
    if not file.is_file():
        raise InputError(f"{file}: no such file; give your agent as file.py:callable or module:callable")
    if other := sys.modules.get(file.stem):
        loaded = getattr(other, "__file__", None)
        if not (loaded and file.samefile(loaded)):
            raise InputError(f"{file} has the name of {loaded or 'a module of Python'}; rename it")
    return file.resolve().parent


def _import_agent(name: str, import_folder: Path | None) -> Agent:
    if import_folder and str(import_folder) not in sys.path:
        sys.path.insert(0, str(import_folder))
    try:
        module = import_module(_module_of(name))
        agent: Agent = reduce(getattr, name.rpartition(":")[2].split("."), module)  # type: ignore[assignment]
    except (Exception, SystemExit) as error:
        cause = fit_to_save(f"{type(error).__name__}: {error}")
        raise InputError(f"the agent {name} can't be loaded: {cause}; give module:callable") from error
    return agent


def _module_of(name: str) -> str:
    where = name.rpartition(":")[0]
    return Path(where).stem if where.endswith(".py") else where
