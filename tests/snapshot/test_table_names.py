"""The tables that a statement reads are found from its text only where its parse tree agrees."""

import duckdb
import pytest

from rca_mcp.snapshot.table_names import parse_tree, tables_in, tables_read


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT 1",
        "SELECT count(*) AS spans FROM logs JOIN patterns USING (pattern_id) WHERE service IN $services",
        "SELECT commits FROM deploys",
        "FROM logs, spans",
        "FROM logs l, main.Spans s",
        'SELECT 1 FROM "logs" WHERE EXISTS (from metrics)',
        "FROM /* why */ logs",
        "FROM 'logs'",
        "FROM query_table('lo' || 'gs')",
        "FROM logs; FROM query('FROM sp' || 'ans')",
        "SUMMARIZE logs",
        "PRAGMA show_tables",
    ],
)
def test_the_text_gives_what_the_tree_gives(sql):
    with duckdb.connect(config={"threads": 1}) as connection:
        assert tables_read(sql, connection) == tables_in(parse_tree(sql, connection))
