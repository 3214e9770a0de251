"""`python -m rca_mcp.lab.survey NAME_OR_FOLDER [--check]`: writes an application's `slips.json`, or checks it."""

import argparse
import sys
import time
from pathlib import Path

from rca_mcp.errors import InputError
from rca_mcp.lab.application import APPLICATIONS, load_application
from rca_mcp.lab.survey.checks import problems
from rca_mcp.lab.survey.findings import save_findings
from rca_mcp.lab.survey.running import survey
from rca_mcp.lab.survey.sample import VisitSample


def main() -> int:
    """Returns the exit status."""
    parser = argparse.ArgumentParser(prog="python -m rca_mcp.lab.survey", description=__doc__)
    parser.add_argument("application", help="a built-in application's name, or a folder")
    parser.add_argument("--check", action="store_true", help="check the application, and run no slips")
    parser.add_argument("--jobs", type=int, default=1, help="how many processes run slips")
    arguments = parser.parse_args()
    built_in = APPLICATIONS / arguments.application
    application = load_application(built_in if built_in.is_dir() else Path(arguments.application).resolve())
    began = time.process_time()
    sample = VisitSample(application)
    cost_ms = (time.process_time() - began) / len(sample.outcomes) * 1000
    print(
        f"{len(sample.visits)} visits made {len(sample.outcomes)} requests, at {cost_ms:.2f} ms of CPU each"
    )
    if arguments.check:
        found = list(problems(sample))
        print(*found or ["It keeps the lab's rules."], sep="\n")
        return 1 if found else 0
    findings = survey(sample, arguments.jobs)
    save_findings(application, findings)
    print(*(f"{count:6} {fate}" for fate, count in findings.tried.items()), sep="\n")
    return 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except InputError as error:
        sys.exit(str(error))
