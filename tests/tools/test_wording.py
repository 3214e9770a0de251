"""Results that would mislead a reader if they were worded otherwise."""

import pytest

from rca_mcp import open_episode
from rca_mcp.text import SHOWN_SHA_CHARS
from tests.shop import ONSET, at, episode_of, line, series


@pytest.mark.parametrize("path", ["a -> b -> c", ["a", "b", "c"], ["a -> b", ["b", "c"]]])
def test_a_chain_may_be_written_in_any_natural_way(path):
    episode = episode_of(services=[{"name": name} for name in "abc"])
    hops = episode.call("diagnose", service="a", propagation_path=path).data["propagation_path"]
    assert hops == [{"from": "a", "to": "b"}, {"from": "b", "to": "c"}]


def test_a_service_with_only_logs_has_a_reason_for_its_status_and_a_place_in_the_graph():
    logs = [line(i / 2, "proxy", "error" if i >= 2 * ONSET else "info", "GET /") for i in range(120)]
    episode = episode_of(logs=logs, edges=[{"caller": "web", "callee": "db"}])
    assert "proxy degraded (more errors in its logs or spans)" in episode.call("get_status").text
    assert (
        "No call to or from these is recorded: proxy (degraded)." in episode.call("check_dependencies").text
    )


def test_a_deploy_at_the_very_onset_is_listed_before_it():
    metrics = series("api", "error_rate_pct", [0.1] * ONSET + [40] * 20)
    text = (
        episode_of(metrics=metrics, deploys=[{"ts": at(ONSET), "service": "api"}]).call("check_changes").text
    )
    assert "deploy api" in text.partition("-- onset")[0]


def test_lines_that_stopped_just_after_the_onset_have_nearly_vanished():
    logs = [line(i / 10, "api", "info", "served") for i in range(10 * ONSET + 2)] + [
        line(i, "web", "info", "tick") for i in range(60)
    ]
    assert "NEARLY VANISHED" in episode_of(logs=logs).call("check_logs", baseline_until="10:40").text


def test_asking_for_the_causes_of_recorded_data_says_that_any_words_will_do():
    step = episode_of(services=[{"name": "a"}]).call("diagnose", service="a", root_cause="?")
    assert step.is_error
    assert "your own words" in step.text
    assert "memory_leak" in step.text


SHA, OTHER = "abc1234def" * 4, "9" * 40


@pytest.mark.parametrize(
    ("version", "commits", "summary"),
    [
        (SHA, None, "{sha}"),
        (SHA[:7].upper(), [SHA], "{sha}"),
        (SHA[:12], [], "{sha}"),
        (SHA[:7], [OTHER, SHA], "{other}, {sha} (the version)"),
        ("abc", None, "abc {sha}"),
        (SHA[:7], [OTHER], "abc1234 {other}"),
    ],
)
def test_a_version_that_is_the_sha_is_shown_once(version, commits, summary):
    deploy = {"ts": at(1), "service": "api", "version": version, "sha": SHA, "commits": commits}
    (change,) = episode_of(deploys=[deploy]).call("check_changes").data["changes"]
    assert change["summary"] == summary.format(sha=SHA[:SHOWN_SHA_CHARS], other=OTHER[:SHOWN_SHA_CHARS])
    assert change["version"] == version


def test_an_alerts_figure_is_dated_where_it_is_known_to_be_from_when_it_fired():
    with open_episode("easy_disk_full", seed=0) as episode:
        step = episode.call("get_status")
    assert f"; when it fired: {step.data['alerts'][0]['message']}" in step.text
    recorded = episode_of(alerts=[{"ts": at(1), "service": "api", "message": "2.6% errors"}])
    assert "when it fired" not in recorded.call("get_status").text
