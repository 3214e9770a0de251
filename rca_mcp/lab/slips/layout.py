"""Lays out changed statements as `ruff format` would, in the common cases.

It reads tokens with a regular expression, since the `tokenize` module splits f-strings from Python 3.12 on.
"""

import re
from collections.abc import Iterator

from rca_mcp.lab.source import LINE_LENGTH

STRING = r'''[fr]{0,2}(?:"""[\s\S]*?"""|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*')'''
_TOKEN = re.compile(rf"{STRING}|#.*|\w+|\s+|.")
_OPENERS, _CLOSERS = ("(", "[", "{"), (")", "]", "}")
_SPACED_SLICE = re.compile(r"\[(\w*) ?: ?(\w*)\]")
_BEFORE_OPTIONAL_BRACKETS = re.compile(r"(return|if|elif|for .* in|.*[^=!<>]=) ")


def laid_out(old: str, new: str) -> str | None:
    """`new` with each statement that is not in `old` laid out again. None if one can't be made to fit."""
    unchanged = set(_statements(old))
    # A long string can't be wrapped, and may have run over before.
    longest = max(LINE_LENGTH, *map(len, old.split("\n")))
    pieces = [one if one in unchanged else _lay_out(one, longest) for one in _statements(new)]
    return None if None in pieces else "".join(filter(None, pieces))


def on_one_line(text: str) -> str:
    """Code without its line breaks, comments and trailing commas, and with adjacent strings joined."""
    tokens = [one for one in _TOKEN.findall(text.strip()) if not one.startswith("#")]
    line: list[str] = []
    gap = ""
    for token in tokens:
        if token.isspace():
            gap += token
            continue
        if "\n" in gap:
            gap = "" if line[-1] in _OPENERS or token in (*_CLOSERS, ".") else " "
            if token in _CLOSERS and line[-1] == ",":
                line.pop()
        if gap and line and (joined := _joined_strings(line[-1], token)):
            line[-1] = joined
        else:
            line += [gap, token] if gap else [token]
        gap = ""
    return "".join(line)


def _joined_strings(left: str, right: str) -> str | None:
    found = [re.fullmatch(r'(f?)"(?!"")(.*)"', one) for one in (left, right)]
    if not (found[0] and found[1]):
        return None
    prefix = found[0][1] or found[1][1]
    if prefix and any(one and not one[1] and "{" in one[2] for one in found):
        return None
    return f'{prefix}"{found[0][2]}{found[1][2]}"'


def _statements(text: str) -> Iterator[str]:
    """The lines of a text, with those that brackets or a string hold together as one."""
    depth, start = 0, 0
    for token in _TOKEN.finditer(text):
        depth += (token[0] in _OPENERS) - (token[0] in _CLOSERS)
        if depth == 0 and token[0].isspace() and "\n" in token[0]:
            end = token.start() + token[0].rindex("\n") + 1
            yield text[start:end]
            start = end
    yield text[start:]


def _lay_out(statement: str, longest: int) -> str | None:
    statement = _SPACED_SLICE.sub(r"[\1:\2]", statement)
    code = statement.strip()
    if not code:
        return statement
    indent, ending = statement[: statement.index(code)], statement[len(statement.rstrip()) :]
    tokens = _TOKEN.findall(code)
    fits = all(len(line) <= longest for line in statement.split("\n"))
    # A trailing comma tells ruff to keep one item on each line.
    if re.search(r",\n\s*[)\]}]", code) or any(one.startswith("#") or '"""' in one for one in tokens):
        return statement if fits else None
    line = _without_optional_brackets(on_one_line(code))
    if len(indent + line) <= LINE_LENGTH:
        return indent + line + ending
    if "\n" in code and fits:
        lines = code.split("\n")
        body = f"{indent}    {on_one_line(chr(10).join(lines[1:-1]))}"
        is_split_once = lines[0].endswith(_OPENERS) and lines[-1].strip().startswith(_CLOSERS)
        if is_split_once and len(body) <= LINE_LENGTH and _is_balanced(body):
            return f"{indent}{lines[0]}\n{body}\n{lines[-1]}{ending}"
        return statement
    split = _split_at_last_bracket(line, indent)
    return split + ending if split else None


def _last_brackets(line: str) -> tuple[str, str, str] | None:
    """A line that ends in a pair of brackets, cut after the opening one and before the closing one."""
    tokens = _TOKEN.findall(line.removesuffix(":"))
    depth = 0
    for index in reversed(range(len(tokens))):
        depth += (tokens[index] in _CLOSERS) - (tokens[index] in _OPENERS)
        if depth == 0:
            head, body = "".join(tokens[: index + 1]), "".join(tokens[index + 1 : -1])
            return (head, body, line[len(head + body) :]) if body else None
    return None


def _without_optional_brackets(line: str) -> str:
    if (parts := _last_brackets(line)) and parts[0].endswith("("):
        head, body, tail = parts
        outer = set(_outer_tokens(body))
        if _BEFORE_OPTIONAL_BRACKETS.fullmatch(head[:-1]) and not outer & {",", "for", ":"}:
            return head[:-1] + body + tail[1:]
    return line


def _split_at_last_bracket(line: str, indent: str) -> str | None:
    if not (parts := _last_brackets(line)):
        return None
    head, body, tail = parts
    items = _items(body)
    # Ruff gives each item of a collection its own line, and each argument only if they don't fit on one.
    is_collection = re.search(r"(^|\s)[(\[{]$", head)
    if len(items) > 1 and (is_collection or len(f"{indent}    {body}") > LINE_LENGTH):
        inner = [f"{indent}    {item}," for item in items]
    else:
        inner = [f"{indent}    {body}"]
    lines = (indent + head, *inner, indent + tail)
    return "\n".join(lines) if all(len(one) <= LINE_LENGTH for one in lines) else None


def _items(text: str) -> list[str]:
    """What commas keep apart, outside any brackets. A comprehension is one item."""
    if "for" in _outer_tokens(text):
        return [text]
    items, depth = [""], 0
    for token in _TOKEN.findall(text):
        depth += (token in _OPENERS) - (token in _CLOSERS)
        if token == "," and depth == 0:
            items.append("")
        else:
            items[-1] += token
    return [item.strip() for item in items]


def _outer_tokens(text: str) -> Iterator[str]:
    depth = 0
    for token in _TOKEN.findall(text):
        depth += (token in _OPENERS) - (token in _CLOSERS)
        if depth <= 0:
            yield token if depth == 0 else ""


def _is_balanced(text: str) -> bool:
    return "" not in _outer_tokens(text)
