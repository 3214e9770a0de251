import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rca_mcp.client import jsonc

AWKWARD = st.text(alphabet='ab/*,}]"\\ \n', max_size=6)
VALUES = st.recursive(
    st.none() | st.integers() | AWKWARD,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(AWKWARD, inner, max_size=2),
    max_leaves=5,
)
OBJECTS = st.dictionaries(AWKWARD, VALUES, max_size=3)


@settings(derandomize=True, max_examples=80, deadline=None, database=None)
@given(OBJECTS, st.none() | OBJECTS, VALUES, st.sampled_from([None, 1, "\t"]), st.booleans())
def test_only_the_named_value_changes(others, section, value, indent, with_comments):
    document = others if section is None else {"servers": section, **others}
    text = json.dumps(document, indent=indent)
    if with_comments:
        text = text.replace("\n", ' // a "note", }\n') + " /* the end */"
    edited = jsonc.with_value(text, ("servers", "a"), value)
    assert jsonc.parse(edited) == {**others, "servers": {**(section or {}), "a": value}}
    assert edited.count("/* the end */") == with_comments


def test_comments_trailing_commas_and_layout_are_kept():
    before = '// mine\n{\n\t"servers": {\n\t\t"old": {"url": "http://x//y",} // keep\n\t},\n}\n'
    after = '// mine\n{\n\t"servers": {\n\t\t"old": {"url": "http://x//y",}, // keep\n\t\t"new": 1\n\t},\n}\n'
    assert jsonc.with_value(before, ("servers", "new"), 1) == after


@pytest.mark.parametrize("text", ["", " \n", "// nothing yet", "{}", '{"a": null}', '{"a": 1, "a": {}}'])
def test_a_file_with_nothing_to_keep_gets_the_value(text):
    assert jsonc.parse(jsonc.with_value(text, ("a", "b"), 1)) == {"a": {"b": 1}}


@pytest.mark.parametrize("text", ["[]", '{"a": []}', '{"a": {', "{} {}", "{'a': 1}", "/* open"])
def test_anything_else_is_refused(text):
    with pytest.raises(json.JSONDecodeError):
        jsonc.with_value(text, ("a", "b"), 1)
