"""The formulas that a rubric can choose, and loading a rubric."""

from functools import cache
from pathlib import Path

from rca_mcp.errors import InputError
from rca_mcp.files.documents import YamlFile
from rca_mcp.files.packaged import GRADERS
from rca_mcp.grading.formulas.alertstorm import AlertStorm
from rca_mcp.grading.formulas.chain import Chain
from rca_mcp.grading.formulas.culprit import Culprit
from rca_mcp.grading.formulas.lab import LabRubric
from rca_mcp.grading.formulas.object_and_cause import ObjectAndCause
from rca_mcp.grading.formulas.oncall import OnCall
from rca_mcp.grading.formulas.origin import OriginOnly
from rca_mcp.grading.formulas.triage import Triage
from rca_mcp.grading.rubric import Rubric
from rca_mcp.plugins import load_plugins

FORMULAS: dict[str, type[Rubric]] = {
    "triage": Triage,
    "oncall": OnCall,
    "alertstorm": AlertStorm,
    "culprit": Culprit,
    "chain": Chain,
    "origin": OriginOnly,
    "object_and_cause": ObjectAndCause,
    "lab": LabRubric,
}


def load_rubric(name_or_path: str | Path) -> Rubric:
    """A rubric of `graders/` by its name, or a rubric file."""
    built_in = sorted(path.stem for path in GRADERS.glob("*.yaml"))
    if str(name_or_path) in built_in:
        return _built_in(str(name_or_path))
    if not Path(name_or_path).exists():
        raise InputError(
            f"no rubric is called {name_or_path}; give a YAML file or one of {', '.join(built_in)}"
        )
    return _read(Path(name_or_path))


@cache
def _built_in(name: str) -> Rubric:
    return _read(GRADERS / f"{name}.yaml")


def _read(path: Path) -> Rubric:
    file = YamlFile(path)
    formula = file.data.get("formula") if isinstance(file.data, dict) else None
    if not isinstance(formula, str) or not (chosen := FORMULAS.get(formula) or _added().get(formula)):
        raise file.mistake(("formula",), f"must be one of {', '.join([*FORMULAS, *_added()])}")
    return file.validate(chosen)


@cache
def _added() -> dict[str, type[Rubric]]:
    """The formulas of installed packages."""
    return load_plugins(
        "formulas", lambda found: isinstance(found, type) and issubclass(found, Rubric), "a Rubric", FORMULAS
    )
