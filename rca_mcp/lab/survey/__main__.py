"""`python -m rca_mcp.lab.survey NAME_OR_FOLDER [--check]`: checks an application, and writes its `slips.json`."""

import argparse
import sys
import time
from collections import Counter
from pathlib import Path

from rca_mcp.errors import InputError
from rca_mcp.lab.application import APPLICATIONS, load_application
from rca_mcp.lab.slips import find_slips
from rca_mcp.lab.survey.checks import problems
from rca_mcp.lab.survey.findings import Findings, save_findings, source_digest
from rca_mcp.lab.survey.pairs import find_pairs
from rca_mcp.lab.survey.sample import VisitSample
from rca_mcp.lab.survey.single_slips import try_slip


def survey(sample: VisitSample) -> Findings:
    """Runs every slip of the sample's application."""
    sample.trace_lines()
    fates = {slip: try_slip(sample, slip) for slip in find_slips(sample.application.files)}
    harmless = {slip: one.passes_on for slip, one in fates.items() if one.name in ("harmless", "not reached")}
    pairs = list(find_pairs(sample, harmless))
    return Findings(
        source=source_digest(sample.application),
        tried={**Counter(fate.name for fate in fates.values()), "pairs": len(pairs)},
        slips=(*(fate.found for fate in fates.values() if fate.found), *pairs),
    )


def main() -> int:
    """Returns the exit status."""
    parser = argparse.ArgumentParser(prog="python -m rca_mcp.lab.survey", description=__doc__)
    parser.add_argument("application", help="a built-in application's name, or a folder")
    parser.add_argument("--check", action="store_true", help="only check the application, and run no slips")
    arguments = parser.parse_args()
    built_in = APPLICATIONS / arguments.application
    application = load_application(built_in if built_in.is_dir() else Path(arguments.application).resolve())
    began = time.process_time()
    sample = VisitSample(application)
    cost_ms = (time.process_time() - began) / len(sample.outcomes) * 1000
    print(
        f"{len(sample.visits)} visits made {len(sample.outcomes)} requests, at {cost_ms:.2f} ms of CPU each"
    )
    if found := list(problems(sample)):
        print(*found, sep="\n")
        return 1
    if not arguments.check:
        findings = survey(sample)
        save_findings(application, findings)
        print(*(f"{count:6} {fate}" for fate, count in findings.tried.items()), sep="\n")
    return 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except InputError as error:
        sys.exit(str(error))
