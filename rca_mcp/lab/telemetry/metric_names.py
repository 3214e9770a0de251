"""The metrics that the platform keeps, and what its exporters say of them."""

from typing import NamedTuple

from rca_mcp.snapshot.rows import MetricMetadataRow

UP = "up"
BUILD_INFO = "app_build_info"
REQUESTS, REQUEST_SECONDS = "http_server_requests_total", "http_server_request_duration_seconds"
CALLS, CALL_SECONDS = "http_client_requests_total", "http_client_request_duration_seconds"
MEMORY, MEMORY_LIMIT = "container_memory_working_set_bytes", "container_spec_memory_limit_bytes"
CPU, RESTARTS = "container_cpu_usage_seconds_total", "kube_pod_container_status_restarts_total"
STATEMENTS, STATEMENT_SECONDS = "db_server_queries_total", "db_server_query_duration_seconds"
CONNECTIONS, CONNECTIONS_SHARE = "db_server_connections_active", "db_server_connections_used_ratio"
DATABASE_BUSY = "db_server_cpu_seconds_total"
CACHE_HITS, CACHE_MISSES, CACHE_KEYS = "cache_hits_total", "cache_misses_total", "cache_keys"
PUBLISHED, HANDLED = "queue_messages_published_total", "messages_handled_total"
DEAD_LETTERS = "queue_dead_letters_total"
JOB_RUNS, JOB_FAILED = "job_runs_total", "job_last_run_failed"

BUCKET_SECONDS = {
    REQUEST_SECONDS: (0.01, 0.025, 0.1, 0.25, 1.0, 2.5, 10.0),
    STATEMENT_SECONDS: (0.005, 0.025, 0.1, 0.25, 1.0, 2.5),
}

METADATA = tuple(
    MetricMetadataRow(metric, kind, None, about)
    for metric, kind, about in (
        (UP, "gauge", "1 if the target's metrics could be scraped."),
        (BUILD_INFO, "gauge", "The version that an instance runs."),
        (REQUESTS, "counter", "Requests answered. The status 499 means that the caller gave up."),
        (REQUEST_SECONDS, "histogram", "Time to answer a request, with the wait for a worker."),
        (CALLS, "counter", "Calls to services and providers, retries included. 504 is a time-out."),
        (CALL_SECONDS, "summary", "Time that calls to services and providers took."),
        (MEMORY, "gauge", "Memory in use."),
        (MEMORY_LIMIT, "gauge", "Memory at which the container is killed."),
        (CPU, "counter", "CPU time used."),
        (RESTARTS, "counter", "Restarts after a crash."),
        (STATEMENTS, "counter", "Statements that the database was sent."),
        (STATEMENT_SECONDS, "histogram", "Time that a statement took, with its wait."),
        (CONNECTIONS, "gauge", "Connections in use."),
        (CONNECTIONS_SHARE, "gauge", "Connections in use, as a share of the most that are allowed."),
        (DATABASE_BUSY, "counter", "Time spent on statements. The database has one core."),
        (CACHE_HITS, "counter", "Reads that found their key, by the key's first word."),
        (CACHE_MISSES, "counter", "Reads that did not find their key, by the key's first word."),
        (CACHE_KEYS, "gauge", "Keys that have not expired."),
        (PUBLISHED, "counter", "Messages published."),
        (HANDLED, "counter", "Deliveries of messages to a consumer, repeats included."),
        (DEAD_LETTERS, "counter", "Messages that a consumer gave up on."),
        (JOB_RUNS, "counter", "Runs of a job, scheduled or by hand."),
        (JOB_FAILED, "gauge", "1 if the job's last run failed."),
    )
)


class SeriesName(NamedTuple):
    """One series. `labels` are pairs of a name and a value."""

    service: str
    metric: str
    labels: tuple[tuple[str, str], ...] = ()

    def label(self, name: str) -> str | None:
        """The value of one of its labels."""
        return next((value for label, value in self.labels if label == name), None)


Scrape = dict[SeriesName, float]
"""The value of every series that could be read at one time."""
