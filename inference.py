"""Plays incidents and prints OpenEnv's [START], [STEP] and [END] lines.

The model is MODEL_NAME at API_BASE_URL, with the key in HF_TOKEN. Without all three, the built-in analyst
plays, and nothing leaves this machine. For scores to compare, use `rca-mcp eval`.
"""

import argparse
import sys

from rca_mcp import InputError
from rca_mcp.cli.output import note, say
from rca_mcp.evals.inference import player_from_environment, run


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", default=["triage", "alertstorm"], help="suites or incidents")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    try:
        player = player_from_environment()
        if player.model is None:
            note("The analyst plays. For a model, set API_BASE_URL, MODEL_NAME and HF_TOKEN.")
        failures = run(options.suites, options.seed, player, say)
    except InputError as error:
        note(str(error))
        return 2
    for failure in failures:
        note(f"{failure.incident} has no real score: {failure.message}")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
