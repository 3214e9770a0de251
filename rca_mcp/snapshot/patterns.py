"""Log templates. They are computed once, as lines are stored: per query they would cost seconds."""

from duckdb import DuckDBPyConnection

MAX_TEMPLATE_CHARS = 300

_UUID = r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"
_WORD_WITH_DIGIT = r"[0-9A-Za-z]*[0-9][0-9A-Za-z]*"
_VARIABLE = rf"{_UUID}|{_WORD_WITH_DIGIT}(?:[.:,-]{_WORD_WITH_DIGIT})*"


def insert_logs(connection: DuckDBPyConnection, source: str) -> None:
    """Stores the lines of the relation `source`, and the templates that are new among them.

    `source` has every column of `logs` but `pattern_id`.
    """
    connection.execute(
        f"""
        CREATE OR REPLACE TEMP TABLE templated AS
        SELECT *, left(md5(template), 12) AS pattern_id
        FROM (
            SELECT *, regexp_replace(
                left(split_part(coalesce(message, ''), chr(10), 1), {MAX_TEMPLATE_CHARS}),
                '{_VARIABLE}', '<*>', 'g'
            ) AS template
            FROM {source}
        );
        INSERT INTO logs BY NAME SELECT * EXCLUDE (template) FROM templated;
        INSERT INTO patterns (pattern_id, template)
        SELECT DISTINCT pattern_id, template FROM templated ANTI JOIN patterns USING (pattern_id) ORDER BY 1;
        DROP TABLE templated;
        """
    )
