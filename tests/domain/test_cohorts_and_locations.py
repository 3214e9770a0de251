"""Reading the `affected` and `location` arguments of `diagnose`."""

from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rca_mcp.domain.cohorts import CohortFilter, FieldCondition
from rca_mcp.domain.locations import TypedLocation, parse_locations, same_location
from rca_mcp.errors import ToolError
from tests.small_lab import FIELDS

QUICK = settings(max_examples=60, deadline=None, derandomize=True)


@pytest.mark.parametrize(
    ("typed", "written"),
    [
        ("All requests", "all"),
        ("jpy", "currency=JPY"),
        ("Currency == 'jpy' AND plan <> \"free\"", "currency=JPY, plan!=free"),
        ("currency=JPY,INR; plan: pro", "currency=JPY|INR, plan=pro"),
        ("currency=JPY plan=pro", "currency=JPY, plan=pro"),
        ("currency=JPY or currency=INR", "currency=JPY|INR"),
        ("country=us or in and plan is not pro", "country=US|IN, plan!=pro"),
        ("country NOT IN ('IN', 'US')", "country!=IN|US"),
        ("client version=2.*", "client_version=2.1|2.2"),
        ("http.route=/cart/{id}\nzone=eu-a", "route=GET /cart/{id}, zone=eu-a"),
    ],
)
def test_a_cohort_may_be_written_in_many_ways(typed, written):
    assert str(CohortFilter.resolve(typed, FIELDS)) == written


@pytest.mark.parametrize(
    "typed",
    ["currency=JPY or plan=pro", "not currency=JPY", "client_version<=2.2", "plan=", "some", "a=b" * 999],
)
def test_an_unclear_cohort_is_refused(typed):
    with pytest.raises(ToolError):
        CohortFilter.resolve(typed, FIELDS)


CONDITIONS = st.sampled_from(list(FIELDS)).flatmap(
    lambda name: st.builds(
        FieldCondition,
        st.just(name),
        st.lists(st.sampled_from(FIELDS[name]), min_size=1, unique=True).map(tuple),
        st.booleans(),
    )
)


@QUICK
@given(
    st.lists(CONDITIONS, max_size=4, unique_by=lambda one: one.field),
    st.sampled_from([", ", ",", " and ", " AND ", "; ", " & ", " "]),
    st.sampled_from(["|", " | ", ",", " or "]),
    st.sampled_from([str, str.lower, str.upper]),
)
def test_a_cohort_reads_back_whatever_its_separators_and_case(
    conditions, between_pairs, between_values, case
):
    cohort = CohortFilter(tuple(conditions))
    assert CohortFilter.parse(str(cohort)) == cohort
    typed = case(str(cohort).replace(", ", between_pairs).replace("|", between_values))
    assert CohortFilter.resolve(typed, FIELDS) == cohort


NAMES = st.sampled_from(["f", "to_minor", "_line", "Cart.total", "DECIMALS", "L2_cache", "pyramid", "files"])
PATHS = st.sampled_from(["a.py", "services/tax-rules/app.py", "shared/in/money.py", "config/cart.toml"])
FORMS = st.sampled_from(
    [
        "{path}:{name}",
        "{path}::{name}()",
        "`{name}` in `{path}`",
        "the function {name}(a, b) of ./{path}",
        "{path} ({name})",
        "{path}#{name}",
        "{path}, {name}",
    ]
)


@QUICK
@given(
    st.lists(st.tuples(PATHS, NAMES, FORMS), min_size=1, max_size=3),
    st.sampled_from([", ", "+", " and ", "\n"]),
)
def test_locations_read_back_in_any_form(places, between):
    typed = between.join(form.format(path=path, name=name) for path, name, form in places)
    assert parse_locations(typed) == [TypedLocation(path, name) for path, name, _ in places]


@pytest.mark.parametrize(
    "typed",
    [
        "a/b.py:12:f",
        "a/b.py:f:12-14",
        'File "a\\b.py", line 12, in f',
        "f at a/b.py:12",
        "a/b.py:f (line 12)",
    ],
)
def test_a_line_is_read_beside_a_name(typed):
    assert parse_locations(typed) == [TypedLocation("a/b.py", "f", 12)]


def test_a_setting_is_the_same_in_any_file_and_a_function_is_not():
    assert same_location("config/a.toml:x.y", "x.y")
    assert same_location("config/flags.toml:new_tax.on", "config/flags.toml:new_tax")
    assert same_location("migrations/1.sql:an_index", "migrations/1.sql")
    assert not same_location("config/a.toml:x.y", "config/a.toml:x")
    assert not same_location("a.py:f", "b.py:f")
    assert not same_location("a.py:f", "f")


PIECES = [*"=!|,;:()[]*'\"/\\.#+ \n1", "plan", "pro", " in ", " or ", "a.py", "line ", "\u0663"]


@QUICK
@given(st.lists(st.sampled_from(PIECES) | st.characters(), max_size=12).map("".join))
def test_any_text_is_read_as_something_that_exists_or_is_refused(text):
    with suppress(ToolError):
        cohort = CohortFilter.resolve(text, FIELDS)
        assert all(set(one.values) <= set(FIELDS[one.field]) for one in cohort.conditions)
    with suppress(ToolError):
        assert all(one.path or one.name for one in parse_locations(text))
