"""`rca-mcp eval`: runs agents on a suite, and saves their results in a folder."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from rca_mcp.cli.options import MAX_SEEDS, JsonOption, RubricOption, SeedsOption, SuiteArgument, default_jobs
from rca_mcp.cli.output import note, print_json
from rca_mcp.cli.stopping import stopping_cleanly
from rca_mcp.errors import InputError, RcaError

if TYPE_CHECKING:
    from contextlib import AbstractContextManager

    from rca_mcp.episode import Episode
    from rca_mcp.evals.agent_registry import AgentSpec
    from rca_mcp.evals.command_agent import ExamServer
    from rca_mcp.evals.runner import RunStatus
    from rca_mcp.evals.workers import Workers

MAX_ATTEMPTS = 1_000
MAX_JOBS = 1_000
MAX_EPISODE_SECONDS = 1_000_000

_AGENTS = (
    "oracle, analyst, random, llm, shortcuts, shortcut:NAME, your function as module:callable, "
    "or your program as [NAME=]command:LINE. Repeatable."
)


def command(
    suite: SuiteArgument,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="The run's folder.")],
    agents: Annotated[list[str] | None, typer.Option("--agent", metavar="NAME", help=_AGENTS)] = None,
    seeds: SeedsOption = None,
    fresh_seeds: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, max=MAX_SEEDS, help="Draw N seeds at random, and record them."),
    ] = None,
    attempts: Annotated[
        int, typer.Option(metavar="K", min=1, max=MAX_ATTEMPTS, help="Of each incident.")
    ] = 1,
    jobs: Annotated[
        int | None,
        typer.Option(
            metavar="N", min=0, max=MAX_JOBS, help="Episodes at once; 0 plays in this process, for debugging."
        ),
    ] = None,
    episode_timeout: Annotated[
        float | None,
        typer.Option(
            metavar="SECONDS", help="Stop an agent that plays this long, and grade what it has done."
        ),
    ] = None,
    ray: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Play on this Ray cluster, or `local`.")
    ] = None,
    rubric: RubricOption = None,
    models: Annotated[
        list[str] | None,
        typer.Option("--model", metavar="NAME", help="A model for the llm agent. Repeatable."),
    ] = None,
    models_file: Annotated[
        Path | None,
        typer.Option("--models", metavar="FILE", help="Models, each with its endpoint, key and prices."),
    ] = None,
    base_url: Annotated[str | None, typer.Option(metavar="URL", help="The model's endpoint.")] = None,
    api: Annotated[
        str | None, typer.Option(metavar="NAME", help="Its API: chat (the default), responses or anthropic.")
    ] = None,
    api_key_env: Annotated[
        str | None, typer.Option(metavar="NAME", help="The variable that holds its key.")
    ] = None,
    timeout: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="For one request to a model.")
    ] = None,
    max_cost: Annotated[
        float | None, typer.Option(metavar="USD", help="Stop when the run's models have cost this much.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Run agents on a suite by exam rules, and save each episode as it ends.

    With no --seeds, the seed is 0, and a frozen set is played whole. The same command again finishes a run
    that was stopped. The exit status is 1 if some episodes have no score.
    """
    from rca_mcp.cli.run_progress import showing_progress
    from rca_mcp.evals.request import RunRequest
    from rca_mcp.evals.run_spending import check_limit
    from rca_mcp.evals.runner import evaluate

    if seeds and fresh_seeds:
        raise InputError("give --seeds or --fresh-seeds, not both")
    if episode_timeout is not None and not 0 < episode_timeout <= MAX_EPISODE_SECONDS:
        raise InputError(f"--episode-timeout takes seconds, above 0 and up to {MAX_EPISODE_SECONDS:,}")
    endpoint = {"base_url": base_url, "api": api, "api_key_env": api_key_env, "timeout_seconds": timeout}
    agent_specs = _agent_specs(agents or [], models or [], models_file, endpoint)
    if ray in (None, "local"):  # A cluster's nodes have their own environment.
        for agent_spec in agent_specs:
            if agent_spec.model:
                agent_spec.model.key()
    check_limit(max_cost, agent_specs)
    request = RunRequest(
        suite, agent_specs, seeds or (), fresh_seeds or 0, attempts, rubric, max_cost, episode_timeout
    )
    try:
        with stopping_cleanly(), showing_progress() as observe:
            status = evaluate(request, output, lambda: _workers(jobs, ray), observe)
    except KeyboardInterrupt:
        note(f"Stopped. {output} keeps what has finished, and the same command resumes.")
        raise typer.Exit(130) from None
    _conclude(status, output, as_json)


def _agent_specs(
    agents: list[str], names: list[str], file: Path | None, endpoint: dict[str, Any]
) -> "list[AgentSpec]":
    from rca_mcp.agents.llm.models import models_in, models_named
    from rca_mcp.evals.agent_registry import LLM, agents_named, llm_agent_spec

    agent_specs = [
        agent_spec for name in agents if name != LLM for agent_spec in agents_named(name, _serving_exam)
    ]
    has_endpoint = any(value is not None for value in endpoint.values())
    if file and has_endpoint:
        raise InputError(
            f"--base-url, --api, --api-key-env and --timeout don't go with --models; set them in {file}"
        )
    if file:
        agent_specs += map(llm_agent_spec, models_in(file, names))
    elif names or has_endpoint or LLM in agents:
        agent_specs += map(llm_agent_spec, models_named(names, **endpoint))
    if not agent_specs:
        raise InputError(
            "say who plays: --agent analyst needs no key, and --model NAME runs a language model"
        )
    return agent_specs


def _serving_exam(episode: "Episode") -> "AbstractContextManager[ExamServer]":
    """Imports the server only in a worker that plays a command agent, since that takes a second."""
    from rca_mcp.serve.exam import serving_exam

    return serving_exam(episode)


def _workers(jobs: int | None, ray: str | None) -> "Workers":
    from rca_mcp.evals.cluster import RayWorkers
    from rca_mcp.evals.workers import InProcess, Processes

    if ray is not None:
        return RayWorkers(ray, jobs or None)
    return InProcess() if jobs == 0 else Processes(jobs or default_jobs())


def _conclude(status: "RunStatus", output: Path, as_json: bool) -> None:
    """Prints the run's scores, and raises if some episodes have none."""
    from rca_mcp.cli.commands.report import print_report
    from rca_mcp.evals.loading import load_results
    from rca_mcp.evals.report import Report, build_report

    has_scores = status.unscored < status.planned
    report = build_report(load_results([output]), by=()) if has_scores else Report([], [], [], [])
    if as_json:
        counts = {
            name: getattr(status, name) for name in ("planned", "resumed", "played", "unscored", "spent_usd")
        }
        print_json({"folder": output, **counts, "failures": len(status.failures), **report.as_document()})
    elif has_scores:
        print_report(report)
    if status.unscored and status.at_spending_limit:
        raise RcaError(
            f"the run has spent ${status.spent_usd:,.4f}, and --max-cost leaves too little for another episode. "
            f"{status.unscored} of {status.planned} episodes have no score; a higher --max-cost plays them"
        )
    if status.spent_usd:
        note(f"The run has spent ${status.spent_usd:,.4f}, failed tries included.")
    if status.unscored:
        last = status.failures[-1]
        kind = InputError if last.lasting and not has_scores else RcaError
        raise kind(
            f"{status.unscored} of {status.planned} episodes have no score, and the same command tries them again. "
            f"The last {last.cause} failure: {last.message}"
        )
    note(f"{status.played} played, {status.resumed} from before. For more figures: rca-mcp report {output}")
