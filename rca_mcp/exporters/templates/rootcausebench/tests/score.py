"""Scores an answer by RootCauseBench's rule: python3 score.py GROUND_TRUTH ANSWER"""

import json
import re
import sys
from pathlib import Path
from typing import Any

SHORTEST_PREFIX = 7
PARTIAL_CREDIT = 0.5


def text(value: object) -> str:
    """Names and shas compare in lower case. Anything but text is no answer."""
    return value.strip().lower() if isinstance(value, str) else ""


def names_commit(named: str, sha: str) -> bool:
    """Whether `named` is `sha`, whole or as a long enough prefix."""
    return named == sha or (len(named) >= SHORTEST_PREFIX and sha.startswith(named))


def overlap(named: object, true: list[str]) -> float:
    """Jaccard's index, which is 1 for two empty sets."""
    if not isinstance(named, list):
        return 0.0
    left, right = set(map(text, named)), set(map(text, true))
    return len(left & right) / len(left | right) if left or right else 1.0


def same_words(named: object, true: object) -> bool:
    """Whether both are given, and differ at most in case and punctuation."""
    left, right = (re.sub(r"[\W_]", "", text(value)) for value in (named, true))
    return bool(left) and left == right


def score(truth: dict[str, Any], answer: dict[str, Any]) -> dict[str, float]:
    """1 for the right commit, 0 for a decoy, and otherwise partial credit for the other three fields."""
    commit = text(answer.get("root_cause_commit"))
    passed = names_commit(commit, text(truth["root_cause_commit"]))
    decoy = not passed and any(names_commit(commit, text(sha)) for sha in truth["decoy_deploy_commits"])
    service = text(answer.get("first_failing_service")) == text(truth["first_failing_service"])
    radius = overlap(answer.get("blast_radius"), truth["blast_radius"])
    remedy = same_words(answer.get("remediation"), truth["remediation"])
    partial = PARTIAL_CREDIT * (0.5 * service + 0.3 * radius + 0.2 * remedy)
    return {
        "reward": 1.0 if passed else 0.0 if decoy else round(partial, 6),
        "passed": int(passed),
        "origin_correct": int(service),
        "blast_radius_jaccard": radius,
        "remediation_correct": int(remedy),
        "fell_for_decoy": int(decoy),
    }


def read_answer(path: Path) -> dict[str, Any]:
    """The agent's answer. A missing or broken one is empty, and scores 0."""
    try:
        # The ground truth arrives after the agent has left, but a link to it could be waiting.
        if path.is_symlink() or not path.is_file():
            raise ValueError("there is no such file")
        answer = json.loads(path.read_bytes())
    except (OSError, ValueError, RecursionError) as error:
        print(f"{path} can't be read: {error}", file=sys.stderr)
        return {}
    return answer if isinstance(answer, dict) else {}


if __name__ == "__main__":
    print(json.dumps(score(json.loads(Path(sys.argv[1]).read_bytes()), read_answer(Path(sys.argv[2])))))
