"""Collects rollouts for reinforcement learning on the Python API, with no server in between.

pip install . openai
python clients/examples/rollouts.py MODEL --base-url http://127.0.0.1:8000/v1 --seeds 100 > rollouts.jsonl

A line is one rollout: its messages, a reward for each of the model's turns, the score that these sum to,
and its advantage over the other rollouts of the same seed. The update of the weights is your trainer's.
"""

import argparse
import json
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from statistics import mean, pstdev

from openai import OpenAI

import rca_mcp

PROMPT = "You are on call, and have been paged. Call get_status, do what it asks, and end with grade."


def readable(arguments: str) -> str:
    """Endpoints refuse a history with broken JSON in it. Wrapped, it gets the tool's own explanation."""
    with suppress(ValueError):
        if isinstance(json.loads(arguments), dict):
            return arguments
    return json.dumps({"unreadable_json": arguments} if arguments else {})


def rollout(policy: OpenAI, model: str, incident: str, seed: int) -> dict:
    """One episode. With exam=True each step has a dense reward, and nothing that the model reads does."""
    messages, rewards = [{"role": "user", "content": PROMPT}], []
    with rca_mcp.open_episode(incident, seed, exam=True) as episode:
        tools = [
            {"name": tool["name"], "description": tool["description"], "parameters": tool["input_schema"]}
            for tool in episode.tools
        ]
        offered = [{"type": "function", "function": tool} for tool in tools]
        while not episode.done:
            reply = policy.chat.completions.create(model=model, messages=messages, tools=offered)
            turn = reply.choices[0].message
            for call in turn.tool_calls or ():
                call.function.arguments = readable(call.function.arguments)
            messages.append(turn.model_dump(exclude_none=True))
            # A turn with no call ends the episode, which pays the rest of the score.
            rewards.append(0.0 if turn.tool_calls else episode.call("grade").reward)
            for call in turn.tool_calls or ():
                step = episode.call(call.function.name, **json.loads(call.function.arguments))
                messages.append({"role": "tool", "tool_call_id": call.id, "content": step.text})
                rewards[-1] += step.reward
        score = episode.call("grade").data["score"]
    return {"seed": seed, "tools": offered, "messages": messages, "rewards": rewards, "score": score}


def group(policy: OpenAI, model: str, incident: str, seed: int, size: int) -> list[dict]:
    """Rollouts of one seed, each with its advantage as GRPO has it."""
    with ThreadPoolExecutor(size) as pool:
        rollouts = list(pool.map(lambda _: rollout(policy, model, incident, seed), range(size)))
    scores = [one["score"] for one in rollouts]
    return [one | {"advantage": (one["score"] - mean(scores)) / (pstdev(scores) or 1)} for one in rollouts]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("model")
    parser.add_argument("--base-url", required=True, help="any OpenAI-compatible endpoint, such as vLLM's")
    parser.add_argument("--incident", default="oncall_medium")
    parser.add_argument("--seeds", type=int, default=10, help="how many")
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--group-size", type=int, default=4)
    options = parser.parse_args()
    client = OpenAI(base_url=options.base_url, api_key=os.environ.get("POLICY_API_KEY", "unused"))
    for seed in range(options.first_seed, options.first_seed + options.seeds):
        rollouts = group(client, options.model, options.incident, seed, options.group_size)
        print(*map(json.dumps, rollouts), sep="\n", flush=True)
        print(f"seed={seed} score={mean(one['score'] for one in rollouts):.3f}", file=sys.stderr)
