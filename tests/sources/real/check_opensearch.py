import pytest

from rca_mcp.sources import TimeRange
from rca_mcp.sources.time_ranges import MINUTE, rfc_3339
from tests import real_servers
from tests.sources.real.pulls import HOUR, START, behind_grafana, json_lines, pulled, puller_of, send

STEADY, AT_ONCE = 12_000, 10_500
"""Both are more than the 10,000 hits that one search can reach."""
LINES = "SELECT epoch_us(ts), service, level, message FROM logs"


def put_in():
    for n in range(-3, STEADY + 3):
        level = "error" if n % 200 == 0 else "info"
        yield "logs-web", START + HOUR.length * n // STEADY, "web", level, f"request {n} done"
    for n in range(AT_ONCE):
        yield "logs-cart", START + 5 * MINUTE, "cart", "info", f"item {n % 10_000} added"
    for n in range(700):
        yield "small-pages", START + 9 * MINUTE + n * 7, "search", "warn", f"query {n} is slow"


def in_window(*services):
    return sorted(line[1:] for line in put_in() if line[1] in HOUR and (not services or line[2] in services))


@pytest.fixture(scope="module")
def opensearch():
    with real_servers.opensearch() as server:
        for index, kind, settings in (
            ("logs-web", "date", {"number_of_shards": 2}),
            ("logs-cart", "date", {"number_of_shards": 3}),
            ("small-pages", "date_nanos", {"max_result_window": 300}),
        ):
            mappings = {"properties": {"@timestamp": {"type": kind}, "level": {"type": "keyword"}}}
            send("PUT", f"{server.url}/{index}", json={"settings": settings, "mappings": mappings})
        documents = [
            (
                index,
                {
                    "@timestamp": rfc_3339(ts),
                    "service": {"name": service},
                    "level": level.upper(),
                    "message": text,
                },
            )
            for index, ts, service, level, text in put_in()
        ]
        documents.append(("metricbeat-1", {"@timestamp": rfc_3339(START), "cpu": 1}))
        documents.append(
            ("audit", {"logged_at": rfc_3339(START), "app": "bank", "level": "info", "message": "paid"})
        )
        bulk = json_lines(line for index, one in documents for line in ({"index": {"_index": index}}, one))
        headers = {"Content-Type": "application/x-ndjson"}
        assert not send("POST", f"{server.url}/_bulk?refresh=true", content=bulk, headers=headers).json()[
            "errors"
        ]
        yield server


def test_the_command_gets_every_document(opensearch, tmp_path):
    with pulled(tmp_path, "--elasticsearch", opensearch.url) as snapshot:
        assert sorted(snapshot.rows(LINES)) == in_window()


def test_reading_again_doubles_nothing(opensearch):
    with puller_of(
        {"type": "opensearch", "url": opensearch.url, "index": "logs-*", "late_seconds": 10**6}
    ) as puller:
        puller.fetch(TimeRange(START + 5 * MINUTE, START + 20 * MINUTE + 1))
        assert puller.fetch(HOUR)[0].notes == []
        assert sorted(puller.snapshot.rows(LINES)) == in_window("web", "cart")


def test_a_query_and_a_time_field_choose_the_documents(opensearch):
    common = {"type": "opensearch", "url": opensearch.url}
    audit = common | {"name": "audit", "index": "audit", "time_field": "logged_at"}
    with puller_of(common | {"query": "service.name:search"}, audit) as puller:
        assert [report.notes for report in puller.fetch(HOUR)] == [[], []]
        assert sorted(puller.snapshot.rows(LINES)) == [(START, "bank", "info", "paid"), *in_window("search")]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"index": "nope"}, "no such index"),
        ({"index": "nope-*"}, "set index"),
        ({"query": "a:("}, "Failed to parse"),
    ],
)
def test_a_wrong_index_or_query_is_a_failure(opensearch, settings, cause):
    with puller_of({"type": "opensearch", "url": opensearch.url, **settings}) as puller:
        assert cause in puller.fetch(HOUR)[0].failure


def test_past_the_budget_every_error_is_kept_with_the_true_totals(opensearch):
    with puller_of(
        {"type": "opensearch", "url": opensearch.url, "index": "logs-web", "budget": 1500}
    ) as puller:
        (report,) = puller.fetch(HOUR)
        lines = sorted(puller.snapshot.rows(LINES))
    assert [line for line in lines if line[2] == "error"] == [
        line for line in in_window() if line[2] == "error"
    ]
    assert len(lines) == pytest.approx(1500, rel=0.1)
    assert "12,000 documents, and 60 (0.5%) look like errors" in report.notes[0].text


def test_documents_come_through_grafanas_proxy(opensearch):
    with (
        behind_grafana("grafana-opensearch-datasource", opensearch.url) as entry,
        puller_of(entry | {"elasticsearch": {"index": "small-*"}}) as puller,
    ):
        puller.fetch(HOUR)
        assert sorted(puller.snapshot.rows(LINES)) == in_window("search")
