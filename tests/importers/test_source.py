import bz2
import gzip
import lzma
import random

import pytest

from rca_mcp.errors import InputError
from rca_mcp.importers.source import ANY_RATIO_BYTES, Source, zstd

LINES = [f"line {number} é {random.Random(number).getrandbits(256):x}" for number in range(16_000)]
TEXT = "\n".join(LINES) + "\n"


def source_of(tmp_path, content):
    (tmp_path / "file").write_bytes(content)
    return Source(tmp_path / "file", "file")


@pytest.mark.parametrize(
    "save",
    [
        lambda: zstd.compress(TEXT[:999].encode()) + zstd.compress(TEXT[999:].encode()),
        lambda: bz2.compress(TEXT.encode("cp1252"), 1),
        lambda: lzma.compress(TEXT.encode("utf-16-be"), preset=0),
        lambda: gzip.compress(TEXT.replace("\n", "\r\n").encode("utf-16"), 1),
        lambda: TEXT.replace("\n", "\r").encode("utf-8-sig"),
    ],
    ids=["zstd frames", "bzip2 and Windows-1252", "xz and UTF-16", "gzip and CRLF", "CR"],
)
def test_lines_are_the_same_however_they_were_saved(tmp_path, save):
    assert list(source_of(tmp_path, save()).lines()) == LINES


@pytest.mark.parametrize("compress", [gzip.compress, zstd.compress])
def test_a_cut_off_archive_gives_what_it_holds_and_says_so(tmp_path, compress):
    whole = compress(TEXT.encode())
    source = source_of(tmp_path, whole[: len(whole) // 2])
    lines = list(source.lines())[:-1]
    assert len(lines) > len(LINES) / 3
    assert lines == LINES[: len(lines)]
    assert source.damage == "it is cut off"


def test_a_bomb_is_refused_before_any_line_is_read(tmp_path):
    bomb = zstd.compress(b"a\n" * 2**23) * (ANY_RATIO_BYTES // 2**24 + 1)
    with pytest.raises(InputError, match="500 times"):
        next(source_of(tmp_path, bomb).lines())
