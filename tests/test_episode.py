from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta
from random import Random

import pytest

import rca_mcp
from rca_mcp.agents import chance
from rca_mcp.agents.toolbox import Toolbox
from rca_mcp.domain.answer_key import AnswerKey
from rca_mcp.domain.transcript import Transcript
from rca_mcp.episode import Episode
from rca_mcp.grading.formulas import load_rubric
from rca_mcp.incident import Incident
from tests.shop import CULPRIT, shop


def recorded(max_steps=40, **options):
    key = AnswerKey(service="db", commit=CULPRIT, debrief="The sort had no index.")
    return Episode(Incident("shop", shop(), key=key, max_steps=max_steps), **options)


def clock(episode):
    return datetime.fromisoformat(episode.call("get_status").data["clock"])


def test_the_public_api_is_small():
    assert rca_mcp.__all__ == [
        "Episode",
        "InputError",
        "ProviderError",
        "RcaError",
        "Step",
        "Toolbox",
        "make_env",
        "open_episode",
    ]
    assert all(getattr(rca_mcp, name).__name__ == name for name in rca_mcp.__all__)


def test_a_step_moves_a_simulated_clock_three_minutes_and_a_recorded_one_not_at_all():
    for episode, minutes in ((rca_mcp.open_episode("easy_disk_full"), 3), (recorded(), 0)):
        start = clock(episode)
        episode.call("check_metrics")
        assert episode.call("remediate", action="_", service="nowhere").is_error
        assert clock(episode) - start == timedelta(minutes=minutes)
        assert episode.call("get_status").data["step"] == 1


def test_telemetry_goes_on_but_never_runs_ahead_of_the_clock():
    with rca_mcp.open_episode("easy_disk_full") as episode:
        for _ in range(2):
            now = clock(episode)
            newest = episode.call("check_logs", view="lines", limit=1).data["lines"][0]["ts"]
            assert now - timedelta(minutes=3) < datetime.fromisoformat(newest) <= now


def test_pages_of_a_live_listing_neither_repeat_nor_skip_as_time_passes():
    with rca_mcp.open_episode("hard_memory_leak") as episode:
        whole = episode.peek("check_logs", view="lines", since="-30m", limit=10).data["lines"]
        pages = Toolbox(episode).pages("check_logs", most=2, view="lines", since="-30m", limit=5)
        assert [line for page in pages for line in page["lines"]] == whole


def test_grade_ends_the_episode_and_gives_the_same_again():
    episode = recorded()
    episode.call("diagnose", service="db", commit=CULPRIT[:7])
    first, again = episode.call("grade"), episode.call("grade")
    assert (first.reward, first.terminated, first.truncated) == (1, True, False)
    assert (again.text, again.data, again.reward) == (first.text, first.data, 0)
    late = episode.call("diagnose", service="web")
    assert late.is_error
    assert "start_incident" in late.text
    assert episode.call("get_status").data["done"]
    assert len(episode.transcript.calls) == 2


def test_only_practice_mode_shows_rewards_and_the_answer():
    practice, exam = recorded(), recorded(exam=True)
    assert practice.call("get_status").data["reward"] == 0
    assert not {"reward", "efficiency"} & set(exam.call("get_status").data)
    shown, hidden = practice.call("grade"), exam.call("grade")
    assert "practice score" in shown.text
    assert (shown.data["answer"]["origins"][0]["commit"], shown.data["debrief"]) == (
        CULPRIT,
        "The sort had no index.",
    )
    assert not any(word in repr(hidden) for word in (CULPRIT[:7], "db", "index"))


def test_at_the_step_limit_the_episode_is_graded_as_it_stands():
    episode = recorded(max_steps=2)
    episode.call("diagnose", service="db", commit=CULPRIT)
    last = episode.call("check_logs")
    assert (last.truncated, last.terminated, last.reward) == (True, False, 1)
    assert "last step allowed" in last.text
    assert episode.call("grade").data["score"] == 1


def test_free_and_refused_calls_cannot_go_on_for_ever():
    episode = recorded(max_steps=2)
    steps = [episode.call(tool) for tool in ["get_status", "nonsense"] * 5]
    assert [step.truncated for step in steps] == [False] * 9 + [True]


def test_overlapping_calls_count_exactly():
    episode = recorded(max_steps=30)
    with ThreadPoolExecutor(8) as pool:
        steps = list(pool.map(lambda _: episode.call("check_changes"), range(40)))
    assert sum(not step.is_error for step in steps) == 30
    assert [call.step for call in episode.transcript.calls] == list(range(1, 31))


def test_an_onlooker_changes_nothing_and_a_closed_episode_refuses():
    episode = recorded()
    assert not episode.peek("check_logs").is_error
    assert episode.peek("grade").is_error
    assert episode.peek("diagnose", service="db").is_error
    assert (episode.transcript.calls, episode.done) == ((), False)
    episode.close()
    assert episode.call("check_logs").is_error


@pytest.mark.parametrize("name", ["medium_cascading_timeout", "oncall_easy", "standard_hard"])
def test_rewards_sum_to_the_score_and_a_saved_transcript_regrades_alike(name, tmp_path):
    for seed in range(3):
        with rca_mcp.open_episode(name, seed, exam=True, record=tmp_path / str(seed)) as episode:
            chance.play(Toolbox(episode, Random(seed)))
            (file,) = (tmp_path / str(seed)).iterdir()
            assert Transcript.load(file).key is None
            score = episode.call("grade").data["score"]
        saved = Transcript.load(file)
        assert saved == episode.transcript
        assert sum(call.reward for call in saved.calls) == pytest.approx(score, abs=1e-9)
        assert load_rubric(saved.rubric).grade(saved.key, saved) == saved.grade
        assert (saved.version, saved.seed, saved.rubric_revision) == (1, seed, 1)
        assert saved.generator >= 1
