from random import Random

import pytest

from rca_mcp.domain.actions import Diagnosis, Effect, Remediation, Suppression, Suspect
from rca_mcp.domain.answer_key import AnswerKey
from rca_mcp.domain.transcript import Call, Transcript
from rca_mcp.errors import InputError
from rca_mcp.files.packaged import GRADERS
from rca_mcp.grading.formulas import FORMULAS, load_rubric

SHA = "abcdef0123456789"
ORIGIN = {"service": "db", "aliases": ["pg"], "root_cause": "missing_index", "commit": SHA}
KEY = AnswerKey(
    origins=[ORIGIN],
    blast_radius=["api", "web"],
    propagation_path=[{"from": "db", "to": "api"}, {"from": "api", "to": "web"}],
    remediation="roll-forward",
    fixes=[
        Remediation(action="add_index", service="db"),
        Remediation(action="increase_connection_pool", service="db"),
    ],
    decoys=["1234567abc"],
    noise_alerts=["N1", "N2"],
    evidence=[{"tool": "check_logs", "service": "db"}, {"tool": "check_metrics", "service": "api"}],
    optimal_steps=5,
    causes={"missing_index": "", "disk_full": ""},
)
LAB_KEY = AnswerKey(faults=[{"services": ["db"], "commits": [SHA], "locations": [["db/query.py:find"]]}])


def look(tool="check_logs", *services, focus=None):
    return {"shown": {tool: services}, "focus": focus}


def say(service="db", cause="missing_index", commit=SHA, **rest):
    return {"move": Diagnosis(suspects=[Suspect(service=service, root_cause=cause, commit=commit)], **rest)}


def act(verdict, action="other", recovery=0):
    return {
        "move": Remediation(action=action, service="db"),
        "effect": Effect(verdict=verdict, report="", recovery=recovery),
    }


def hush(*alerts):
    return {"move": Suppression(alerts=alerts)}


def grade(rubric, *steps, key=KEY):
    calls = [
        Call(tool="t", arguments={}, text="", step=number, **step) for number, step in enumerate(steps, 1)
    ]
    return load_rubric(rubric).grade(key, Transcript(incident="x", max_steps=10, calls=calls, ended="graded"))


FIX = act("fix", recovery=1)
LOOKS = (look("check_logs", "db", "web"), look("check_metrics", "api"))
ALL = say(blast_radius=["api", "web", "db"])
PATH = [{"from": "DB", "to": "api"}, {"from": "api", "to": "web"}]


@pytest.mark.parametrize(
    ("rubric", "steps", "score", "passed"),
    [
        ("triage", (), 0, False),
        ("triage", (*LOOKS, say(), FIX), 1, True),
        ("triage", (LOOKS[0], LOOKS[0], say(), FIX), 0.9, True),
        ("triage", (*LOOKS * 3, say(), FIX), 0.97, True),
        ("triage", (*LOOKS, say(), act("stopgap")), 0.6, False),
        ("triage", (*LOOKS, say(), act("stopgap"), FIX), 1, True),
        ("triage", (*LOOKS, say(), FIX, act("needless", "increase_connection_pool", 1)), 1, True),
        ("triage", (say(), FIX, *[act("needless", "increase_connection_pool", 1)] * 2), 0.75, True),
        ("triage", (*LOOKS, say(), act("harmful"), FIX), 0.95, True),
        ("triage", (say(cause="disk_full"),), 0.1, False),
        ("triage", (say(cause="disk_full"), say()), 0.25, False),
        ("triage", (say(cause=None, commit=None), say()), 0.3, False),
        ("triage", (*LOOKS, say("api")), 0.15, False),
        ("triage", (*LOOKS, FIX), 0.25, False),
        ("triage", (*LOOKS, act("needless"), FIX), 0.2, False),
        ("oncall", (ALL, FIX), 1, True),
        ("oncall", (say("PG", blast_radius=["api"]), FIX), 0.95, True),
        ("oncall", (say(commit="none", blast_radius=["api", "web"]), FIX), 0.65, False),
        ("oncall", (ALL, act("stopgap")), 0.7125, False),
        ("oncall", (say(cause="disk_full", blast_radius=["api", "web"]), FIX), 0.25, False),
        ("alertstorm", (look(focus="db"), hush("N1"), say()), 0.9 + 0.1 * 7 / 9, True),
        (
            "alertstorm",
            (look(focus="db"), look(focus="db"), hush("real"), say()),
            0.75 + 0.0375 + 0.1 * 6 / 9,
            True,
        ),
        ("alertstorm", (hush("N1"), hush("N1"), say("api")), 0.075, False),
        ("culprit", (say("web", commit="ABCDEF0"),), 1, True),
        ("culprit", (say(commit="abcdef"),), 0.25, False),
        ("culprit", (say(commit="1234567", blast_radius=["api", "web"]),), 0, False),
        ("culprit", (say(commit="none", blast_radius=["api", "x"], remediation="Roll Forward"),), 0.4, False),
        (
            "culprit",
            (say("x", commit="none"), act("needless", "rollback"), act("needless", "roll-forward")),
            0.1,
            False,
        ),
        ("chain", (say("pg", propagation_path=PATH),), 1, True),
        ("chain", (say(propagation_path=PATH[:1]),), 0.75, False),
        ("chain", (say(propagation_path=[*PATH, {"from": "web", "to": "api"}]),), 0, False),
        ("chain", (say("web", blast_radius=["api", "web"]),), 0, False),
        ("chain", (say("cache", blast_radius=["api"], propagation_path=PATH),), 0.125, False),
        ("origin", (say("api"), say("DB")), 1, True),
        ("origin", (say("DB"), say("api")), 0, False),
    ],
)
def test_scores_follow_the_published_formulas(rubric, steps, score, passed):
    result = grade(rubric, *steps)
    assert (result.score, result.passed) == (pytest.approx(score, abs=1e-5), passed)


# The lab's formula doesn't need the service for a pass. test_lab.py tests hedging there.
@pytest.mark.parametrize("rubric", [name for name in FORMULAS if name != "lab"])
def test_naming_extra_origins_never_passes(rubric):
    wrong = Suspect(service="cache", root_cause="disk_full", commit="none")
    shotgun = Diagnosis(suspects=[wrong, say()["move"].suspects[0]], propagation_path=PATH)
    result = grade(rubric, {"move": shotgun}, FIX)
    assert not result.passed
    assert result.score <= 0.25


def test_a_wrong_commit_among_two_right_origins_is_not_explained_as_a_missed_fault():
    other = {"service": "cache", "root_cause": "disk_full", "commit": "none"}
    named = [Suspect(service="db", root_cause="missing_index", commit="7654321"), Suspect(**other)]
    found = grade(
        "oncall", {"move": Diagnosis(suspects=named)}, key=AnswerKey(origins=[ORIGIN, other], optimal_steps=5)
    )
    assert "The commit is 50% right." in [one.explanation for one in found.components]


def test_two_origins_match_in_either_order_but_not_crosswise():
    other = {"service": "cache", "root_cause": "disk_full", "commit": "none"}
    key = AnswerKey(origins=[ORIGIN, other], optimal_steps=5)

    def passes(*suspects):
        moves = [
            Suspect(service=service, root_cause=cause, commit=commit) for service, cause, commit in suspects
        ]
        return grade("oncall", {"move": Diagnosis(suspects=moves)}, FIX, key=key).passed

    assert passes(("cache", "disk_full", "none"), ("db", "missing_index", SHA))
    assert not passes(("cache", "missing_index", SHA), ("db", "disk_full", "none"))
    assert not passes(("db", "missing_index", SHA), ("pg", "missing_index", SHA))


def test_doing_nothing_earns_nothing_on_a_false_alarm():
    key = AnswerKey(origins=[{"service": "none", "root_cause": "false_alarm"}], optimal_steps=5)
    assert grade("oncall", key=key).score == 0
    assert grade("oncall", say("none", "false_alarm", "none"), key=key).score == 1


@pytest.mark.parametrize("rubric", FORMULAS)
def test_components_add_up_to_a_score_in_range_and_never_name_the_answer(rubric):
    random, key = Random(rubric), LAB_KEY if rubric == "lab" else KEY
    steps = [
        *LOOKS,
        ALL,
        say("api"),
        say(commit="1234567"),
        FIX,
        act("needless"),
        act("stopgap"),
        hush("N1", "real"),
    ]
    for _ in range(200):
        result = grade(rubric, *random.choices(steps, k=random.randrange(11)), key=key)
        assert 0 <= result.score <= 1
        assert sum(one.score for one in result.components) == pytest.approx(result.score, abs=1e-5)
        assert not any(
            word in result.model_dump_json() for word in ("db", "missing_index", SHA[:7], "roll-forward")
        )


def test_a_users_rubric_changes_the_weights_and_a_broken_one_is_an_error(tmp_path):
    path, text = tmp_path / "mine.yaml", (GRADERS / "triage.yaml").read_text()
    path.write_text(
        text.replace("investigation: 0.20", "investigation: 0").replace("diagnosis: 0.30", "diagnosis: 0.5")
    )
    assert grade(path, say()).score == 0.5
    for old, new, cause in [
        ("investigation: 0.20", "investigation: 0.9", "weights: must add up to 1"),
        ("  efficiency: 0.10\n", "", "weights.efficiency: is required"),
        ("formula: triage", "formula: vibes", "4: formula: must be one of"),
    ]:
        path.write_text(text.replace(old, new))
        with pytest.raises(InputError, match=cause):
            load_rubric(path)


def test_a_key_that_lacks_what_the_rubric_needs_is_an_error_not_a_score():
    with pytest.raises(InputError, match="needs optimal_steps"):
        grade("triage", key=AnswerKey(service="db"))


def test_a_blind_rollback_does_not_pass_for_the_keys_aimed_one():
    key = KEY.model_copy(update={"fixes": (Remediation(action="rollback", service="db", target=SHA),)})
    assert grade("oncall", ALL, act("harmful", "rollback"), FIX, key=key).score == 0.95
