"""The lab's files of version 1 keep opening, with every value that they had."""

import json
from pathlib import Path

import pytest
import yaml

from rca_mcp.files.documents import load_yaml
from rca_mcp.lab.application import ApplicationSpec, FeatureFile
from rca_mcp.lab.spec import LabSpec
from rca_mcp.lab.survey.findings import SurveyFindings

FOLDER = Path(__file__).with_name("lab-1")


@pytest.mark.parametrize(
    ("name", "model"),
    [("incident.yaml", LabSpec), ("application.yaml", ApplicationSpec), ("features.yaml", FeatureFile)],
)
def test_a_yaml_opens_whole(name, model):
    written = yaml.safe_load((FOLDER / name).read_text(encoding="utf-8"))
    assert load_yaml(FOLDER / name, model).model_dump(mode="json", exclude_unset=True) == written


def test_a_survey_opens_whole():
    text = (FOLDER / "slips.json").read_text(encoding="utf-8")
    read = SurveyFindings.model_validate_json(text)
    assert read.model_dump(mode="json", exclude_defaults=True) | {"version": read.version} == json.loads(text)
