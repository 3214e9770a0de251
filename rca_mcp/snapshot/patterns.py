"""Log templates. They are computed once, as lines are stored: per query they would cost seconds.

A line's template depends on that line alone, so batches of any size give the same patterns. One quick pass
over every line blanks the words that hold digits, which leaves few distinct shapes; the costlier rules
then run once per shape.
"""

from duckdb import DuckDBPyConnection

WILDCARD = "<*>"
MAX_TEMPLATE_CHARS = 300
MAX_SHAPE_CHARS = 1_000
PATTERN_ID = "left(md5(template), 12)"

_MARK = "\x1f"
_WORD_WITH_DIGIT = r"[0-9A-Za-z]*[0-9][0-9A-Za-z]*"
_UUID = r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"
_VARIABLE = rf"{_UUID}|{_WORD_WITH_DIGIT}(?:[.:,-]{_WORD_WITH_DIGIT})*"

# HTTP status codes and technical terms hold digits, but they stay in the template.
_STATUS = r'(?:HTTP(?:/[0-9.]+"?)?|[Ss]tatus|[Cc]ode|returned|responded)"?[=: ]{1,2}"?[1-5][0-9][0-9]'
_TERM = r"(?i:s3|ec2|k8s|x509|p50|p9[059]|[1-5]xx|ipv[46]|utf-?8|sha256|md5|oauth2|http2|log4j|base64)"
_KEPT = rf"(?:{_STATUS}|{_TERM})\b"

_VAR = r"<\*>"
_MONTH = "Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec"
_RULES = (
    # What the first pass kept is followed by a mark too.
    (rf"([0-9A-Za-z]){_MARK}", r"\1"),
    (_MARK, WILDCARD),
    (r"[\w.+<*>-]+@[\w<*>-]+(?:\.[\w<*>-]+)+", WILDCARD),
    (r"\b[a-f]{7,}\b", WILDCARD),
    (rf"{_VAR}-[bcdfghjklmnpqrstvwxz]{{5}}\b", WILDCARD),
    (rf"\b(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),? +)?(?:{_VAR}[ /-])?(?:{_MONTH})[ /:-]+{_VAR}", WILDCARD),
    (r"(/[\w./<*>-]*)\?[\w%.\[\]<*>-]+=[^\s\x22]*", rf"\1?{WILDCARD}"),
    # A dumped object is data, whole, even where the line was cut inside it.
    (r"([A-Z]\w*)\(\w+=(?:[^()]|\((?:[^()]|\([^()]*\))*(?:\)|$))*(?:\)|$)", rf"\1({WILDCARD})"),
    (
        r"\{\s*(?:\x22[^\x22]*\x22\s*:|'[^']*':|\w+=)(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*(?:\}|$))*(?:\}|$)",
        "{<*>}",
    ),
    (r"(\w+\(<\*>\)|\{<\*>\})(?:, ?(?:\w+\(<\*>\)|\{<\*>\}))+", r"\1"),
    (rf"([\s=(\[:])[-+]{_VAR}", rf"\1{WILDCARD}"),
    (rf"([(\[]) +{_VAR}", rf"\1{WILDCARD}"),
    (rf"{_VAR}(?:(?:[-.:,/_+%]+|, |\s+){_VAR})+", WILDCARD),
    (r"\s+", " "),
)


def sql_literal(text: str) -> str:
    """`text` as an SQL string, for patterns and names that are part of a statement and can't be bound."""
    return "'" + text.replace("'", "''") + "'"


def _template_of_shape() -> str:
    template = "shape"
    for pattern, replacement in _RULES:
        template = f"regexp_replace({template}, {sql_literal(pattern)}, {sql_literal(replacement)}, 'g')"
    return f"left(trim({template}), {MAX_TEMPLATE_CHARS})"


_FIRST_LINE = f"""
    CASE WHEN strlen(message) <= {MAX_SHAPE_CHARS} AND NOT contains(message, chr(10)) THEN message
    ELSE left(split_part(ltrim(coalesce(message, ''), chr(10)), chr(10), 1), {MAX_SHAPE_CHARS}) END
"""
# Capturing doubles the cost, so only the lines that have something to keep pay for it.
_SHAPE = f"""
    CASE WHEN regexp_matches(first_line, {sql_literal(_KEPT)})
    THEN regexp_replace(first_line, {sql_literal(f"({_KEPT})|{_VARIABLE}")}, '\\1{_MARK}', 'g')
    ELSE regexp_replace(first_line, {sql_literal(_VARIABLE)}, '{_MARK}', 'g') END
"""
_TEMPLATE = _template_of_shape()

_JOIN = """
    INSERT INTO logs BY NAME
    SELECT shaped.* EXCLUDE (shape), pattern_id FROM shaped JOIN shapes USING (shape) ORDER BY shaped.rowid
"""
# A join loses the lines' order, and sorting them again costs more than storing them.
_LOOK_UP = """
    CREATE OR REPLACE TEMP TYPE known_shape AS ENUM (SELECT shape FROM shapes ORDER BY rowid);
    SET VARIABLE pattern_ids = (SELECT list(pattern_id ORDER BY rowid) FROM shapes);
    INSERT INTO logs BY NAME
    SELECT * EXCLUDE (shape), getvariable('pattern_ids')[enum_code(shape::known_shape)::INT + 1] AS pattern_id
    FROM shaped
"""
_MANY_LINES, _FEW_SHAPES = 20_000, 20_000


def insert_logs(connection: DuckDBPyConnection, source: str) -> None:
    """Stores the lines of the relation `source`, in order, and the templates that are new among them.

    `source` has every column of `logs` but `pattern_id`.
    """
    ((lines, shapes),) = connection.execute(
        f"""
        CREATE OR REPLACE TEMP TABLE shaped AS
        SELECT * EXCLUDE (first_line), {_SHAPE} AS shape
        FROM (SELECT *, {_FIRST_LINE} AS first_line FROM {source});

        CREATE OR REPLACE TEMP TABLE shapes AS
        SELECT *, {PATTERN_ID} AS pattern_id
        FROM (SELECT shape, {_TEMPLATE} AS template FROM (SELECT DISTINCT shape FROM shaped));

        INSERT INTO patterns (pattern_id, template)
        SELECT DISTINCT pattern_id, template FROM shapes ANTI JOIN patterns USING (pattern_id) ORDER BY 1;

        SELECT (SELECT count(*) FROM shaped), (SELECT count(*) FROM shapes);
        """
    ).fetchall()
    # Lines come after their templates, so that a query in another thread never finds a line without one.
    is_repetitive = lines >= _MANY_LINES and shapes <= _FEW_SHAPES
    connection.execute(f"{_LOOK_UP if is_repetitive else _JOIN}; DROP TABLE shaped; DROP TABLE shapes")
