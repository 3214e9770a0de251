"""Lab incidents as tasks, with a small incident in place of the draw."""

import json
import shutil
import tomllib
from dataclasses import replace

import pytest

from rca_mcp.errors import InputError
from rca_mcp.lab import opening
from rca_mcp.lab.application import APPLICATIONS
from rca_mcp.lab.spec import read_lab_definition
from rca_mcp.lab.survey.findings import source_digest
from tests import small_lab
from tests.exporters.exported import one_task
from tests.exporters.test_harbor import server_options

SPEC = "version: 1\nlab: {application: %s, mechanisms: {leak: 1, cohort: 3}}\n"


@pytest.mark.slow
def test_a_harbor_task_takes_its_own_application_along_and_draws_in_its_build(tmp_path, monkeypatch):
    incident = small_lab.episode_on(small_lab.make_snapshot(), small_lab.YEN).incident
    monkeypatch.setattr(opening, "open_lab_incident", lambda _, seed: replace(incident, seed=seed))
    application = shutil.copytree(APPLICATIONS / "shop", tmp_path / "source/apps/our_shop")
    (application / "slips.json").write_text("the survey")
    (application / "notes.txt").write_text("private")
    (tmp_path / "source/incidents").mkdir()
    (file := tmp_path / "source/incidents/it's $HOME.yml").write_text(SPEC % "../apps/our_shop")
    original = read_lab_definition(file)
    digest = source_digest(original.application)

    task = one_task(file, "harbor", tmp_path / "out", seed=5)
    shutil.rmtree(tmp_path / "source")

    reference, seed = server_options(task)
    copy = read_lab_definition(task / reference)
    assert (copy.name, seed, source_digest(copy.application)) == (original.name, 5, digest)
    assert list(copy.spec.lab.mechanisms.items()) == list(original.spec.lab.mechanisms.items())
    assert (copy.application.folder / "slips.json").read_text() == "the survey"
    assert not list(task.rglob("notes.txt"))
    build = (task / "environment/server/Dockerfile").read_text().splitlines()[-2].removeprefix("RUN ")
    assert json.loads(build) == ["rca-mcp", "prepare", "incident/it's $HOME.yaml", "--seeds", "5"]
    verifier = tomllib.loads((task / "task.toml").read_text())["verifier"]
    assert verifier["collect"][0]["timeout_sec"] == verifier["timeout_sec"] > 600


def test_rootcausebench_refuses_a_lab_incident_without_drawing_it(tmp_path, monkeypatch):
    monkeypatch.delattr(opening, "open_lab_incident")
    (file := tmp_path / "ours.yaml").write_text(SPEC % "shop")
    with pytest.raises(InputError, match=r"ours is solved by reading its repository.*use --format harbor"):
        one_task(file, "rootcausebench", tmp_path / "out")
