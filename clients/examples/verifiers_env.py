"""A verifiers environment, with one task for each seed. It needs `rca-mcp` and `uv` on PATH.

pip install 'verifiers==0.4.*'     # in an environment of its own: it pins another release of mcp
PYTHONPATH=clients/examples vf-eval verifiers_env --model MODEL --client.base-url URL \\
    --client.api-key-var OPENAI_API_KEY --env.taskset.incident oncall_hard --max-concurrent 8 --no-push
"""

import asyncio
import re
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager

import httpx
import verifiers.v1 as vf
from verifiers.v1.envs.single_agent import SingleAgentEnvConfig
from verifiers.v1.harnesses.null import NullHarnessConfig

__all__ = ["OnCallEnv", "OnCallTaskset"]

PROMPT = "You are on call, and have been paged. Call get_status, do what it asks, and end with grade."


class Page(vf.TaskData):
    incident: str
    seed: int


class OnCallTaskConfig(vf.TaskConfig):
    url: str | None = None
    """The exam server of one rollout. `OnCallEnv` sets it."""


class Tools(vf.Toolset[vf.ToolsetConfig]):
    TOOL_PREFIX = None


class OnCallTask(vf.Task[Page, vf.State, OnCallTaskConfig]):
    @classmethod
    def toolsets(cls, config: OnCallTaskConfig) -> list[vf.Toolset]:
        return [Tools(vf.ToolsetConfig(url=f"{config.url}/mcp"))] if config.url else []

    @vf.reward
    async def rubric(self, trace: vf.Trace) -> float:
        """The server's own grade. Asking for it ends an episode that the model left open."""
        async with httpx.AsyncClient(trust_env=False, timeout=60) as client:
            return (await client.post(f"{self.config.url}/grader")).raise_for_status().json()["score"]


class OnCallTasksetConfig(vf.TasksetConfig):
    task: OnCallTaskConfig = OnCallTaskConfig()
    incident: str = "oncall_medium"
    seeds: int = 10
    first_seed: int = 0


class OnCallTaskset(vf.Taskset[OnCallTask, OnCallTasksetConfig]):
    def load(self) -> Iterator[OnCallTask]:
        config = self.config
        for seed in range(config.first_seed, config.first_seed + config.seeds):
            yield OnCallTask(Page(prompt=PROMPT, incident=config.incident, seed=seed), config.task)


class OnCallEnvConfig(SingleAgentEnvConfig):
    # A plain tool loop on this machine. By default verifiers gives the model a shell in a remote sandbox.
    agent: vf.AgentConfig = vf.AgentConfig(
        harness=NullHarnessConfig(id="null"), runtime=vf.SubprocessConfig(), max_turns=150
    )


class OnCallEnv(vf.Env[OnCallEnvConfig]):
    async def run(self, task: OnCallTask, agents: vf.Agents) -> None:
        async with exam_server(task.data) as url:
            await agents.agent.run(OnCallTask(task.data, task.config.model_copy(update={"url": url})))


@asynccontextmanager
async def exam_server(page: Page) -> AsyncIterator[str]:
    """A server with one episode, so that no rollout can see another's, or start its own again."""
    options = ["--incident", page.incident, "--seed", str(page.seed), "--transport", "http", "--port", "0"]
    server = await asyncio.create_subprocess_exec(
        "rca-mcp", "serve", "--exam", *options, stderr=asyncio.subprocess.PIPE
    )
    try:
        line = (await server.stderr.readline()).decode()
        if not (url := re.search(r"http://127\.0\.0\.1:\d+", line)):
            raise RuntimeError(line)
        yield url[0]
    finally:
        if server.returncode is None:
            server.terminate()
        await server.communicate()
