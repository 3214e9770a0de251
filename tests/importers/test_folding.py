from itertools import product

from rca_mcp.importers.folding import fold_templates

NAMES = ["".join(letters) for letters in product("kmnpr", "aeiou", "sxz")]


def test_words_with_many_values_are_folded_and_outcomes_stay_apart(imported):
    lines = [
        f"login of user={name}, from {city} {end}"
        for name, city, end in zip(NAMES, NAMES[::-1], ["worked", "failed"] * 99, strict=False)
    ]
    snapshot, _ = imported(
        {
            "a.log": "".join(
                f"2026-03-14 12:00:00 {line}\n" for line in [*lines, "login of admin, is not allowed"]
            )
        }
    )
    assert snapshot.rows(
        "SELECT template, count(ts) FROM patterns FULL JOIN logs USING (pattern_id) GROUP BY 1 ORDER BY 1"
    ) == [
        ("login of admin, is not allowed", 1),
        ("login of user=<*>, from <*> failed", 37),
        ("login of user=<*>, from <*> worked", 38),
    ]


def test_services_and_exceptions_are_never_folded():
    assert fold_templates([f"call to {name} failed" for name in NAMES], services=set(NAMES)) == {}
    assert fold_templates([f"request failed with {name}Error" for name in NAMES], services=()) == {}


def test_unrelated_lines_of_one_length_are_not_a_family():
    assert fold_templates([f"the {name} {name[::-1]} {name.upper()}" for name in NAMES], services=()) == {}
