"""An Inspect AI task, with one sample for each seed. Inspect installs beside rca-mcp.

pip install . inspect-ai openai
inspect eval clients/examples/inspect_task.py --model PROVIDER/MODEL -T incident=oncall_hard -T seeds=50
"""

from functools import partial

from anyio.to_thread import run_sync
from inspect_ai import Task, task
from inspect_ai.agent import AgentState, as_solver, react
from inspect_ai.dataset import Sample
from inspect_ai.scorer import Score, Target, mean, scorer, stderr
from inspect_ai.solver import Generate, TaskState, solver
from inspect_ai.tool import ToolDef, ToolError, ToolParams

import rca_mcp

PROMPT = "You are on call, and have been paged. Call get_status, do what it asks, and end with grade."
MESSAGE_LIMIT = 300


def as_tool(episode: rca_mcp.Episode, tool: dict) -> ToolDef:
    """One of the episode's tools, for Inspect. The model reads a step's text, and never its reward."""

    async def execute(**kwargs: object) -> str:
        step = await run_sync(partial(episode.call, tool["name"], **kwargs))
        if step.is_error:
            raise ToolError(step.text)
        return step.text

    parameters = ToolParams.model_validate(tool["input_schema"])
    for name, parameter in parameters.properties.items():
        parameter.description = parameter.description or name
    return ToolDef(execute, name=tool["name"], description=tool["description"], parameters=parameters)


@solver
def on_call():
    async def solve(state: TaskState, generate: Generate) -> TaskState:
        incident, seed = state.metadata["incident"], state.metadata["seed"]
        with await run_sync(partial(rca_mcp.open_episode, incident, seed, exam=True)) as episode:

            async def goes_on(agent: AgentState) -> bool:
                return not episode.done and bool(agent.output.message.tool_calls)

            tools = [as_tool(episode, tool) for tool in episode.tools]
            agent = react(prompt=None, tools=tools, submit=False, on_continue=goes_on)
            try:
                return await as_solver(agent)(state, generate)
            finally:
                # This also ends an episode that the model left open, or that a limit cut short.
                state.store.set("grade", episode.call("grade").data)

    return solve


@scorer(metrics={"score": [mean(), stderr()], "passed": [mean(), stderr()]})
def graded():
    async def score(state: TaskState, target: Target) -> Score:
        grade = state.store.get("grade")
        why = "\n".join(f"{part['name']}: {part['explanation']}" for part in grade["components"])
        return Score(value={"score": grade["score"], "passed": int(grade["passed"])}, explanation=why)

    return score


@task
def rca(incident: str = "oncall_medium", seeds: int = 10, first_seed: int = 0) -> Task:
    samples = [
        Sample(PROMPT, id=f"{incident}-{seed}", metadata={"incident": incident, "seed": seed})
        for seed in range(first_seed, first_seed + seeds)
    ]
    return Task(dataset=samples, solver=on_call(), scorer=graded(), message_limit=MESSAGE_LIMIT)
