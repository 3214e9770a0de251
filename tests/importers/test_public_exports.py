"""Real files of every format, against the facts in their manifest."""

import gzip
import json
import random

import pytest

from rca_mcp.errors import InputError
from rca_mcp.importers.times import TimeReader
from rca_mcp.snapshot import Snapshot
from rca_mcp.snapshot.rows import TABLE_OF, MetricMetadataRow

pytestmark = pytest.mark.slow

SMALL_BYTES = 30_000


@pytest.fixture(scope="module")
def exports(shared_data):
    folder = shared_data / "exports"
    manifest = json.loads((folder / "manifest.json").read_text(encoding="utf-8"))
    return [(facts, (folder / facts["path"]).read_bytes()) for facts in manifest]


def is_error(row):
    return (
        row.error
        if hasattr(row, "error")
        else row.level in ("error", "fatal") or (hasattr(row, "reason") and row.level == "warn")
    )


def test_each_file_has_its_records_times_errors_and_services(exports, parse):
    for facts, content in exports:
        rows = parse(content, year=2022).rows
        for signal, expected in {facts["signal"]: facts, **facts.get("also", {})}.items():
            ours = [row for row in rows if TABLE_OF[type(row)] == signal.replace("traces", "spans")]
            if "resourceMetrics" in content.decode(errors="replace"):
                # A histogram's point is one record, and gives rows for its parts beside that of its mean.
                named = {row.metric for row in rows if isinstance(row, MetricMetadataRow)}
                ours = [
                    row
                    for row in ours
                    if signal != "metrics" or (row.metric in named and "quantile" not in row.labels)
                ]
            times = [row.ts for row in ours if row.ts is not None]
            found = (len(ours), min(times, default=None), max(times, default=None))
            ends = (TimeReader().read(expected[f"{end}_timestamp"]) for end in ("first", "last"))
            assert found == (expected["records"], *ends), facts["path"]
            if expected.get("errors") is not None:
                assert sum(map(is_error, ours)) == expected["errors"], facts["path"]
            for service, count in (expected.get("records_by_service") or {}).items():
                named = [row for row in ours if row.service in (service, service.removesuffix("-1"))]
                # Where the manifest sees no service, a container's name may give one.
                assert 0 <= len(named) - count <= expected["records_without_service"], (
                    facts["path"],
                    service,
                )


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: gzip.compress(f"\n\n{text}\n\n".encode()),
        lambda text: f"Export for incident review\n\n{text}".encode(),
    ],
    ids=["windows", "utf-16", "padded and compressed", "title"],
)
def test_a_file_saved_another_way_gives_the_same_rows(exports, parse, resave):
    for facts, content in exports:
        if len(content) < SMALL_BYTES:
            assert (
                parse(resave(content.decode("utf-8-sig")), year=2022).rows == parse(content, year=2022).rows
            ), facts["path"]


def test_a_damaged_file_gives_rows_that_can_be_stored_or_one_clear_line(exports, parse):
    draw, rows, refusals = random.Random(7), [], []
    junk = [b"", b'"', b"\n", b"null", b"{", b"]", b"\xff", b"\\ud800", b"9" * 30, b",", b"-"]
    for content in [content for _, content in exports if len(content) < SMALL_BYTES] * 8:
        for _ in range(draw.randrange(1, 4)):
            at = draw.randrange(len(content))
            content = content[:at] + draw.choice(junk) + content[at + draw.choice((0, 1, 7, 10**6)) :] or b"x"
        try:
            rows += parse(content, year=2022).rows
        except InputError as error:
            refusals.append(str(error))
    writer = Snapshot.in_memory().writer()
    writer.write(rows)
    assert writer.offered == sum(not isinstance(row, MetricMetadataRow) for row in rows) > 1_000
    assert not [refusal for refusal in refusals if "\n" in refusal]


def scramble(value, draw):
    if draw.random() < 0.03:
        return draw.choice([None, "", "x", -1, 1e300, 10**30, True, [], [[]], {}, {"a": {}}, [{"a": 1}]])
    if isinstance(value, dict):
        return {key: scramble(item, draw) for key, item in value.items() if draw.random() > 0.02}
    return [scramble(item, draw) for item in value[:4]] if isinstance(value, list) else value


def test_a_field_of_the_wrong_type_costs_no_more_than_its_record(exports, parse):
    draw, rows = random.Random(11), []
    documents = [json.loads(content) for facts, content in exports if facts["path"].endswith(".json")]
    for document in documents * 12:
        try:
            rows += parse(json.dumps(scramble(document, draw)) + "\n").rows
        except InputError:
            continue
    writer = Snapshot.in_memory().writer()
    writer.write(rows)
    assert writer.offered == sum(not isinstance(row, MetricMetadataRow) for row in rows) > 500
