import json

import pytest

from rca_mcp.errors import InputError
from rca_mcp.importers import source
from rca_mcp.importers.formats import json_values
from rca_mcp.importers.formats.bulk.blocks import MIN_BYTES
from rca_mcp.importers.reading import MAX_LINE_CHARS

T = "2026-03-14T12:00:00Z"
SMALL_LIMIT_BYTES = 2**20


@pytest.mark.parametrize(
    ("header", "line"),
    [("", T + " INFO %s"), ("", '{"time":"' + T + '","msg":"%s"}'), ("time,message\n", T + ",%s")],
    ids=["text", "JSON lines", "CSV"],
)
def test_a_line_past_the_limit_is_counted_and_its_neighbours_are_read(imported, header, line):
    assert MAX_LINE_CHARS == 16 * 2**20 > MIN_BYTES
    content = header + "".join(line % text + "\n" for text in ("before", "x" * MAX_LINE_CHARS, "after"))
    snapshot, (summary,) = imported({"cart.log": content})
    assert snapshot.rows("SELECT left(message, 9) FROM logs ORDER BY 1") == [("after",), ("before",)]
    assert summary.not_understood == 1
    assert "lines past the limit of 16 MB were left out" in summary.notes


@pytest.mark.parametrize(("indent", "cause"), [(1, "is JSON past"), (None, "has a line past")])
def test_a_document_past_the_limit_is_refused_but_json_lines_are_not(parse, monkeypatch, indent, cause):
    assert source.MAX_DOCUMENT_BYTES == 512 * 2**20
    # At its real size, the limit would take a gigabyte of memory to reach.
    for module in (source, json_values):
        monkeypatch.setattr(module, "MAX_DOCUMENT_BYTES", SMALL_LIMIT_BYTES)
    events = [{"ingestionTime": 1, "timestamp": T, "message": "x" * (SMALL_LIMIT_BYTES // 10)}] * 25
    assert len(parse(json.dumps(events[:9], indent=indent)).rows) == 9
    assert len(parse("".join(json.dumps(event) + "\n" for event in events)).rows) == 25
    with pytest.raises(InputError, match=f"{cause} the limit of 1 MB; export it in parts"):
        parse(json.dumps(events, indent=indent))
