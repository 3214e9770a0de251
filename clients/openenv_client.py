"""Plays two episodes with OpenEnv's own client: one in each of the older action shapes.

    rca-mcp serve --transport http                        # in rca-mcp's environment
    pip install 'openenv==0.10.*'                         # in another: it needs mcp below 2
    python clients/openenv_client.py http://127.0.0.1:8000

Both policies are a few rules on what they observe. Put your model in their place.
"""

import sys
from collections.abc import Callable, Generator
from typing import Any

from openenv.core.generic_client import GenericEnvClient

Observation = dict[str, Any]
Policy = Callable[[Observation], Generator[dict[str, Any], Observation, None]]


def free_the_fullest_disk(seen: Observation) -> Generator[dict[str, Any], Observation, None]:
    """Incident Triage Env's shape. The server ends the episode once both fixes are in."""
    service = max(seen["services"], key=lambda service: service["disk"] or 0)["name"]
    yield {"command": "check_logs", "target": service}
    yield {"command": "diagnose", "target": service, "parameters": {"root_cause": "disk_full"}}
    for action in ("clear_old_logs", "configure_log_rotation"):
        yield {"command": "remediate", "target": service, "parameters": {"action": action}}


def blame_the_deepest_alert(seen: Observation) -> Generator[dict[str, Any], Observation, None]:
    """AlertStorm's shape. An origin is an alerting service that depends on no other alerting one."""
    alerting = {alert["service"] for alert in seen["active_alerts"]}
    origins = sorted(name for name in alerting if alerting.isdisjoint(seen["dependency_graph"][name]))
    yield {"action_type": "investigate", "targets": origins}
    yield {"action_type": "propose_root_cause", "targets": origins, "confidence": 0.9}


def play(url: str, task: str, policy: Policy) -> None:
    """Runs one episode, and prints its score beside the sum of its rewards, which is the same."""
    with GenericEnvClient(base_url=url).sync() as environment:
        result = environment.reset(task_id=task)
        actions = policy(result.observation)
        result = environment.step(next(actions))
        rewards = result.reward
        while not result.done:
            result = environment.step(actions.send(result.observation))
            rewards += result.reward
        outcome = result.observation["metadata"]
        print(f"{task} score={outcome['final_score']:.3f} rewards={rewards:.3f} passed={outcome['passed']}")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit("usage: python openenv_client.py URL")
    play(sys.argv[1], "easy_disk_full", free_the_fullest_disk)
    play(sys.argv[1], "standard_easy", blame_the_deepest_alert)
