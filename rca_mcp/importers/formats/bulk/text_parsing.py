"""Reading every line of a block of text in SQL, as if each were a whole record."""

from collections import defaultdict
from collections.abc import Hashable, Mapping

from rca_mcp.importers.formats.bulk import expressions as sql
from rca_mcp.importers.formats.bulk.blocks import LineBlock
from rca_mcp.importers.formats.bulk.dialects import DIALECTS, SqlDialect
from rca_mcp.importers.formats.bulk.storing import UNREADABLE
from rca_mcp.importers.formats.bulk.wrappers import SqlWrapper
from rca_mcp.importers.formats.lines.parts import Envelope
from rca_mcp.importers.formats.lines.unwrapping import stream_of
from rca_mcp.importers.reading import Reading

MIN_FITTING_SHARE = 0.5
MIN_REGULAR_SHARE = 0.2
"""With fewer regular lines, putting Python's rows among them costs more than SQL has saved."""
MAX_SOURCES = 10_000

# A block has no NUL, so the whole line is one column.
_LINES = """read_csv(
    $path, columns = {'line': 'VARCHAR'}, delim = chr(0), quote = '', escape = '', header = false,
    auto_detect = false, new_line = '\\n', compression = 'none', hive_partitioning = false
)"""


def parse_block(block: LineBlock, wrapper: SqlWrapper, reading: Reading) -> bool:
    """Creates the temporary table `parsed`, with a row for each line, and says whether it could.

    It has the columns of a `LogRow`, which hold if `is_regular`; `lacks_zone`; `line_bytes`; and a number for
    the line's `stream`, which is -1 if its wrapper is not the usual one.
    """
    if not block.path or not (chosen := _usual_dialect([wrapper.text_of(line) for line in block.sample()])):
        return False
    connection, (dialect, sample) = reading.writer.connection, chosen
    try:
        if not (sources := _sources(block, wrapper, reading)):
            return False
        has_service = any(envelope.service for envelope in sources.values())
        inside = reading.inside_wrapper(wrapper.is_timed, has_service)
        if not (steps := dialect.steps(sample, inside, wrapper.is_timed)):
            return False
        connection.execute(
            f"CREATE OR REPLACE TEMP TYPE line_source AS ENUM (SELECT unnest({sql.text_list(list(sources))}))"
        )
        connection.execute(
            f"CREATE OR REPLACE TEMP TABLE parsed AS {_rows(wrapper, steps, sources, reading)}",
            {"path": block.path},
        )
    except UNREADABLE:
        return False
    ((rows, size, regular),) = connection.execute(
        "SELECT count(*), sum(line_bytes), count(*) FILTER (is_regular) FROM parsed"
    ).fetchall()
    # DuckDB may see other lines than we do: it drops a byte order mark, for one.
    if (rows, size) == (block.line_count, len(block.data)) and regular >= MIN_REGULAR_SHARE * rows:
        return True
    connection.execute("DROP TABLE parsed")
    return False


def _usual_dialect(texts: list[str]) -> tuple[SqlDialect, list[str]] | None:
    """The dialect of most of `texts`, and those that are in it."""
    fitting = defaultdict(list)
    for text in texts:
        if dialect := next((one for one in DIALECTS if one.fits(text)), None):
            fitting[dialect].append(text)
    usual = max(fitting.items(), key=lambda item: len(item[1]), default=None)
    return usual if usual and len(usual[1]) >= MIN_FITTING_SHARE * len(texts) else None


def _sources(block: LineBlock, wrapper: SqlWrapper, reading: Reading) -> dict[str, Envelope]:
    names = wrapper.sources
    if names is None:
        found = reading.writer.connection.execute(
            f"""
            SELECT source FROM {sql.query_of(_LINES, wrapper.steps)} WHERE source IS NOT NULL
            GROUP BY source ORDER BY count(*) DESC, source LIMIT {MAX_SOURCES}
            """,
            {"path": block.path},
        )
        names = [name for (name,) in found.fetchall()]
    return {name: envelope for name in names if (envelope := wrapper.envelope_of(name))}


def _rows(wrapper: SqlWrapper, steps: sql.Steps, sources: Mapping[str, Envelope], reading: Reading) -> str:
    envelopes = list(sources.values())
    numbers: dict[Hashable, int] = {}
    streams = [numbers.setdefault(stream_of(envelope), len(numbers)) for envelope in envelopes]
    services = sql.text_list([envelope.service for envelope in envelopes])
    members = {
        key: sql.text_list(
            [sql.member(key, one.attributes[key]) if key in one.attributes else None for one in envelopes]
        )
        for key in dict.fromkeys(key for envelope in envelopes for key in envelope.attributes)
    }
    outer = {
        "source_number": "enum_code(TRY_CAST(source AS line_source))::INT + 1",
        "collected": sql.time_of("stamp", reading) if wrapper.is_timed else "NULL::TIMESTAMP",
    }
    merged = {
        "ts": sql.time_inside("collected", "written", "lacks_zone") if wrapper.is_timed else "written",
        "any_service": f"coalesce(service, ({services})[source_number])",
        "all_attributes": sql.with_defaults(
            "attributes", {key: f"({texts})[source_number]" for key, texts in members.items()}
        ),
    }
    conditions = ["is_regular AND source_number IS NOT NULL AND ts IS NOT NULL"]
    if wrapper.is_timed:
        conditions.append(f"collected IS NOT NULL AND NOT {sql.lacks_zone('stamp')}")
    return f"""
        SELECT ts, any_service AS service, level, message, trace_id, lacks_zone, is_whole AS is_regular,
            coalesce(strlen(line), 0)::INT + 1 AS line_bytes,
            CASE WHEN is_whole THEN ({sql.with_file_facts("all_attributes", "any_service", reading)})::JSON END
                AS attributes,
            coalesce({streams}[source_number], {0 if list(sources) == [""] else -1})::INT AS stream
        FROM {sql.query_of(_LINES, [*wrapper.steps, outer, *steps, merged, {"is_whole": sql.all_of(*conditions)}])}
    """
