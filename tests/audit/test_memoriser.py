import pytest

from rca_mcp.audit.memoriser import Memoriser
from rca_mcp.audit.run import instances_of
from rca_mcp.audit.trial import study
from rca_mcp.catalogue import suite


@pytest.mark.slow
def test_a_little_practice_is_enough_to_answer_new_hard_seeds():
    cases = [study(name) for name in instances_of(suite("oncall_hard"), range(1000, 1024))]

    def answered(memoriser):
        pairs = ((memoriser.guess(case).faults[0], case.key.origins[0]) for case in cases[16:])
        return sum(
            (guess.commit, guess.cause) == (origin.commit, origin.root_cause) for guess, origin in pairs
        )

    assert answered(Memoriser([])) == 0
    assert answered(Memoriser(cases[:16])) >= 2
