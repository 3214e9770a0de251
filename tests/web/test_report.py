import base64
import gzip
import json
import random
import re

import pytest

from rca_mcp.cli import main
from rca_mcp.web.packing import pack
from rca_mcp.web.page import HtmlPage
from rca_mcp.web.report import render_report
from tests.web.plays import blaming_the_victim, perfectly, played, results_of


def data_of(html):
    return json.loads(re.search(r'<script type="application/json" id="data">(.*?)</script>', html)[1])


def unpacked(packed):
    return json.loads(gzip.decompress(base64.b64decode(packed)))


@pytest.fixture(scope="module")
def won():
    return played(perfectly)


@pytest.mark.parametrize("name", ["console", "report", "postmortem"])
def test_no_data_can_end_its_element(name):
    data = {"text": "</script><!--<script>\u2028{script}"}
    html = HtmlPage.named(name).html(data)
    assert data_of(html) == data
    assert html.lower().count("</script") == 2
    assert "<!--" not in html


def test_agents_are_ranked_and_baselines_marked(tmp_path, won):
    results = results_of(tmp_path, ("a-model", played(blaming_the_victim)), ("oracle", won), times=2)
    data = data_of(render_report(results))
    agents = data["suites"][0]["agents"]
    assert [(one["name"], one["is_baseline"]) for one in agents] == [("oracle", True), ("a-model", False)]
    assert agents[0]["summary"]["score"]["low"] < agents[0]["summary"]["score"]["mean"] == won.grade.score
    assert "Took the decoy" in data["episodes"][0]["reasons"]


def test_a_report_is_the_same_each_time_and_names_no_local_path(tmp_path, won):
    results = results_of(tmp_path, ("oracle", won))
    assert render_report(results) == render_report(results)
    assert tmp_path.name not in render_report(results)


def test_an_episode_whose_transcript_is_gone_keeps_its_score(tmp_path, won):
    results = results_of(tmp_path, ("oracle", won))
    (tmp_path / "0.json").unlink()
    (episode,) = data_of(render_report(results))["episodes"]
    assert episode["score"] == won.grade.score
    assert "packed" not in episode


def test_texts_are_whole_where_there_is_room(won):
    details = unpacked(pack(won, ["I think so."], 1_000_000))
    assert [call["text"] for call in details["calls"]] == [call.text for call in won.calls]
    assert (details["remarks"], details["cut_to"]) == (["I think so."], None)


def test_the_longest_episode_fits_a_thousandth_of_the_room_with_every_step(won):
    chance = random.Random(0)

    def noise(size):
        return base64.b64encode(chance.randbytes(size)).decode()

    wordy = [
        won.calls[0].model_copy(update={"text": noise(6_000), "arguments": {"query": noise(9_000)}})
        for _ in range(50)
    ]
    packed = pack(won.model_copy(update={"calls": wordy}), [noise(6_000) for _ in wordy], 18_000)
    assert len(packed) <= 18_000
    assert len(unpacked(packed)["calls"]) == 50
    assert unpacked(packed)["cut_to"]


def test_investigate_writes_only_to_a_post_mortem(tmp_path, capsys):
    assert main(["investigate", "easy_disk_full", "-o", str(tmp_path / "incident.duckdb")]) == 2
    assert "end the name with .html" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())
