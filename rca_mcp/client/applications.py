"""The MCP clients that `rca-mcp connect` knows: where each keeps its list of servers, and in what shape."""

import os
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from rca_mcp.client.remote import TIMEOUT_SECONDS

SERVER_NAME = "rca-mcp"

Setting = str | int | list[str]


@dataclass(frozen=True)
class ClientApp:
    """An application that starts the MCP servers that its configuration file lists."""

    title: str
    file: Callable[[], Path]
    section: str = "mcpServers"
    """The top-level key that holds the servers."""
    states_type: bool = True
    """Whether an entry names its transport."""
    syntax: Literal["JSON", "TOML"] = "JSON"
    defaults: Mapping[str, Setting] = field(default_factory=dict)
    """Settings that are added to our entry in a TOML file, but only if the user hasn't chosen their own."""
    variable_reference: str | None = None
    """What, in an entry's `env`, stands for the client's own variable NAME. None if nothing does."""
    forwards_by_name: bool = False
    """Whether an entry lists the variables to pass on under `env_vars`."""
    consent: str | None = None
    """What the user must do before the client starts a new server, if anything."""

    @property
    def passes_variables(self) -> bool:
        """Whether it can hand a variable to a server without having the value in its file."""
        return self.forwards_by_name or self.variable_reference is not None

    def references(self, variables: Sequence[str]) -> dict[str, str]:
        """The members of `env` that pass `variables` on."""
        reference = self.variable_reference
        return {name: reference.replace("NAME", name) for name in variables} if reference else {}

    def entry(self, command: Sequence[str]) -> dict[str, Setting]:
        """The settings that make the client start `command`."""
        transport: dict[str, Setting] = {"type": "stdio"} if self.states_type else {}
        return {**transport, "command": command[0], "args": list(command[1:])}

    def document(self, command: Sequence[str], variables: Sequence[str] = ()) -> dict[str, object]:
        """A whole configuration file with that one server, which is passed `variables`."""
        entry: dict[str, object] = {**self.entry(command), **self.defaults}
        if references := self.references(variables):
            entry["env"] = references
        if variables and self.forwards_by_name:
            entry["env_vars"] = list(variables)
        return {self.section: {SERVER_NAME: entry}}


def _folder_from(variable: str, otherwise: Path) -> Path:
    return Path(os.environ.get(variable) or otherwise)


def _settings_folder() -> Path:
    """Where Electron apps keep a user's settings."""
    folders = {
        "win32": _folder_from("APPDATA", Path.home() / "AppData" / "Roaming"),
        "darwin": Path.home() / "Library" / "Application Support",
    }
    return folders.get(sys.platform, _folder_from("XDG_CONFIG_HOME", Path.home() / ".config"))


def _claude_desktop_file() -> Path:
    """The file that Claude Desktop reads.

    Windows gives a packaged (MSIX) app a private copy of the settings folder. The app reads a file from
    there if it exists, and otherwise from the usual folder, so a new private file would hide the usual one.
    """
    name = Path("Claude", "claude_desktop_config.json")
    usual, private = _settings_folder() / name, list[Path]()
    if sys.platform == "win32":
        packages = _folder_from("LOCALAPPDATA", Path.home() / "AppData" / "Local") / "Packages"
        private = [one / "LocalCache" / "Roaming" / name for one in sorted(packages.glob("Claude_*"))]
    if existing := [file for file in private if file.is_file()]:
        return max(existing, key=lambda file: file.stat().st_mtime)
    return private[0] if private and not usual.is_file() else usual


CLIENTS = {
    "claude-desktop": ClientApp("Claude Desktop", _claude_desktop_file, states_type=False),
    # The empty default keeps the file valid for somebody who has not set the variable.
    "claude-code": ClientApp(
        "Claude Code",
        lambda: Path.cwd() / ".mcp.json",
        variable_reference="${NAME:-}",
        consent="approve the server when it asks",
    ),
    "codex": ClientApp(
        "Codex",
        lambda: _folder_from("CODEX_HOME", Path.home() / ".codex") / "config.toml",
        "mcp_servers",
        states_type=False,
        syntax="TOML",
        # Codex gives a server 10 seconds to start, and ours imports its incident first.
        defaults={"startup_timeout_sec": TIMEOUT_SECONDS, "tool_timeout_sec": TIMEOUT_SECONDS},
        forwards_by_name=True,
    ),
    "cursor": ClientApp(
        "Cursor", lambda: Path.home() / ".cursor" / "mcp.json", variable_reference="${env:NAME}"
    ),
    "gemini": ClientApp(
        "Gemini CLI",
        lambda: _folder_from("GEMINI_CLI_HOME", Path.home()) / ".gemini" / "settings.json",
        states_type=False,
        variable_reference="${NAME}",
        consent="trust the folder",
    ),
    "vscode": ClientApp(
        "VS Code",
        lambda: _settings_folder() / "Code" / "User" / "mcp.json",
        "servers",
        variable_reference="${env:NAME}",
    ),
}
