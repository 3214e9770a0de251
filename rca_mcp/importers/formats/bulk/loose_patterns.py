"""Python's regular expressions, rewritten for DuckDB so that they match at least the same lines.

SQL uses them to keep away from lines that another of the general reader's rules may claim.
"""

import re

_NOT_ASCII = r"\x{80}-\x{10ffff}"
_TOKEN = re.compile(
    r"\\u\w{4}|\\.|\[\^?\]?(?:\\.|[^\]])*\]|\(\?(?:P<\w+>|<?[=!]|[-a-z]*:)|(?:[*+?]|\{[\d,]+\})\+|.",
    re.DOTALL,
)
_LOOKAROUNDS = ("(?=", "(?!", "(?<=", "(?<!")
_REWRITTEN = {r"\b": "", "(": "(?:", r"\w": rf"[\w{_NOT_ASCII}]", r"[^\W\d]": f"[A-Za-z_{_NOT_ASCII}]"}


def loosened(*patterns: re.Pattern[str]) -> str:
    """One RE2 pattern with no groups that matches wherever one of `patterns` does, in text with no odd blanks.

    RE2 has no lookarounds and no possessive repeats. Leaving them out only lets more text match.
    """
    return f"(?:{'|'.join(map(_loosened, patterns))})"


def _loosened(pattern: re.Pattern[str]) -> str:
    kept, lookaround_depth = [], 0
    for token in _TOKEN.findall(pattern.pattern):
        if lookaround_depth or token in _LOOKAROUNDS:
            lookaround_depth += token.startswith("(") - (token == ")")
        else:
            kept.append(_rewritten(token))
    return f"(?{'i' if pattern.flags & re.IGNORECASE else ''}:{''.join(kept)})"


def _rewritten(token: str) -> str:
    if token in _REWRITTEN:
        return _REWRITTEN[token]
    if token.startswith("(?P<"):
        return "(?:"
    if token.startswith(r"\u"):
        return rf"\x{{{token[2:]}}}"
    if token.startswith("[") and not token.startswith("[^"):
        return token.replace(r"\w", rf"{_NOT_ASCII}\w")
    is_possessive = len(token) > 1 and token[0] in "*+?{"
    return token[:-1] if is_possessive else token
