"""Reads a file as lines of UTF-8, whatever its compression, encoding and line ends."""

import bz2
import codecs
import gzip
import lzma
import os
import sys
import zlib
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, suppress
from functools import cached_property
from io import BufferedIOBase, BufferedReader
from pathlib import Path
from typing import Any

from rca_mcp.errors import InputError
from rca_mcp.files.text_files import encoding_of

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

MAX_DOCUMENT_BYTES = 512 * 2**20
"""A JSON document is parsed whole, and may be one line; so this also bounds every line."""
MAX_DECOMPRESSED_BYTES = 200 * 2**30
MAX_COMPRESSION_RATIO = 500
ANY_RATIO_BYTES = 256 * 2**20
"""Up to this decompressed size, the limit on the ratio does not apply."""
PIECE_BYTES = 2**20
HEAD_BYTES = 256 * 2**10

_DECOMPRESSORS: dict[bytes, Callable[[Any], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"\x28\xb5\x2f\xfd": zstd.open,
    b"\x50\x2a\x4d\x18": zstd.open,
    b"\xfd7zXZ\x00": lzma.open,
    **{b"BZh%d1AY" % level: bz2.open for level in range(1, 10)},
}
_DAMAGE = (EOFError, OSError, zlib.error, zstd.ZstdError, lzma.LZMAError)


class Source:
    """One input file. It can be read any number of times."""

    def __init__(self, path: Path, name: str, on_progress: Callable[[int], None] = lambda _: None) -> None:
        """`on_progress` gets the bytes of the file on disk that have been read."""
        self.path = path
        self.name = name
        self.damage: str | None = None
        """Why a compressed file could not be read to its end."""
        self.ends_with_newline = True
        self.ends_inside_object = False
        """Whether the last line opens a JSON object and stops before its end. Known once all is read."""
        self._on_progress = on_progress
        self._position = 0

    @cached_property
    def first_bytes(self) -> bytes:
        """The start of the file, decompressed but not decoded."""
        with closing(self.pieces()) as pieces:
            first = next(pieces, b"")
            # Read on while the file expands suspiciously fast, to refuse it before any time is spent on its lines.
            size = len(first)
            while size > self._position * MAX_COMPRESSION_RATIO / 8 and (piece := next(pieces, b"")):
                size += len(piece)
        return first

    @cached_property
    def head(self) -> list[str]:
        """The first lines, for telling the format."""
        with closing(self.blocks(HEAD_BYTES)) as blocks:
            block = next(blocks, b"")
        return block[: block.find(b"\n", HEAD_BYTES) + 1 or None].decode().split("\n")[:-1]

    def blocks(self, size: int = PIECE_BYTES) -> Generator[bytes, None, None]:
        """Valid UTF-8, in blocks of about `size` bytes or more that end with LF."""
        with closing(self.marked_blocks(size)) as blocks:
            yield from (block for block, _ in blocks if block)

    def marked_blocks(self, size: int) -> Generator[tuple[bytes, bool], None, None]:
        """As `blocks`, each with whether it is the last. That one may be empty."""
        waiting: list[bytes] = []
        waiting_bytes = line_bytes = 0
        for piece in self.utf8_pieces():
            end = max(piece.rfind(b"\n"), piece.rfind(b"\r", 0, -1)) + 1
            line_bytes = len(piece) - end if end else line_bytes + len(piece)
            if line_bytes > MAX_DOCUMENT_BYTES:
                raise InputError(
                    f"has a line past the limit of {MAX_DOCUMENT_BYTES >> 20} MB; export it in parts"
                )
            waiting_bytes += len(piece)
            if end and waiting_bytes >= size:
                block = _clean(b"".join([*waiting, piece[:end]]))
                waiting, waiting_bytes = [piece[end:]], line_bytes
                yield block, False
            else:
                waiting.append(piece)
        if last := _clean(b"".join(waiting).removesuffix(b"\x1a")):
            self.ends_with_newline = last.endswith(b"\n")
            line = last[last.rfind(b"\n") + 1 :]
            self.ends_inside_object = line.startswith(b'{"') and not line.rstrip(b" ,]").endswith(b"}")
        yield last if self.ends_with_newline else last + b"\n", True

    def lines(self) -> Iterator[str]:
        """Every line, without its end."""
        for block in self.blocks():
            yield from block.decode().split("\n")[:-1]

    def utf8_pieces(self) -> Iterator[bytes]:
        """As `pieces`, with UTF-16 and UTF-32 turned into UTF-8."""
        encoding = encoding_of(self.first_bytes)
        if encoding == "utf-8-sig":
            return self.pieces()
        return (text.encode() for text in codecs.iterdecode(self.pieces(), encoding, errors="replace"))

    def pieces(self) -> Generator[bytes, None, None]:
        """The file's bytes, decompressed but not decoded. They end early if `damage` gets set."""
        with self.path.open("rb") as file:
            opener = _decompressor_of(file)
            stream, size = opener(file) if opener else file, 0
            # A buffer for a whole piece takes longer to get than a small file takes to read.
            most = min(os.fstat(file.fileno()).st_size or PIECE_BYTES, PIECE_BYTES)
            while piece := self._decompressed(stream) if opener else file.read(most):
                size += len(piece)
                self._position = file.tell()
                self._on_progress(self._position)
                if opener:
                    _check_expansion(size, self._position)
                yield piece

    def _decompressed(self, stream: BufferedIOBase) -> bytes:
        piece = bytearray()
        try:
            # One read of the whole piece would lose what came before the damage.
            while (
                len(piece) < PIECE_BYTES and not stream.closed and (part := stream.read1(PIECE_BYTES // 16))
            ):
                piece += part
        except _DAMAGE as error:
            self.damage = "it is cut off" if isinstance(error, EOFError) else f"it is damaged ({error})"
            stream.close()
        return bytes(piece)


def decompressed_start(path: Path, size: int) -> bytes:
    """The first `size` bytes of a file, decompressed if it is compressed. Empty if they can't be read."""
    with suppress(*_DAMAGE), path.open("rb") as file:
        opener = _decompressor_of(file)
        return bytes((opener(file) if opener else file).read(size))
    return b""


def _decompressor_of(file: BufferedReader) -> Callable[[Any], Any] | None:
    start = file.peek(8)
    return next((opener for mark, opener in _DECOMPRESSORS.items() if start.startswith(mark)), None)


def _check_expansion(size: int, compressed_size: int) -> None:
    if size > min(MAX_DECOMPRESSED_BYTES, max(ANY_RATIO_BYTES, compressed_size * MAX_COMPRESSION_RATIO)):
        raise InputError(
            f"decompresses past the limit of {MAX_DECOMPRESSED_BYTES >> 30} GB or {MAX_COMPRESSION_RATIO} times "
            "its size; if it is a real export, decompress it first"
        )


def _clean(block: bytes) -> bytes:
    """`block` as valid UTF-8 with LF line ends, and with no NUL bytes or byte order marks."""
    if b"\r" in block:
        block = block.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if b"\0" in block:
        # Rotating a log that is still open leaves a run of these.
        block = block.replace(b"\0", b"")
    if block.isascii():
        return block
    block = block.removeprefix(codecs.BOM_UTF8).replace(b"\n" + codecs.BOM_UTF8, b"\n")
    return block if _is_utf8(block) else b"\n".join(map(_as_utf8, block.split(b"\n")))


def _as_utf8(line: bytes) -> bytes:
    """A line with some UTF-8 in it has a stray byte; a line with none is Windows-1252."""
    text = line.decode(errors="replace")
    return (
        line.decode("cp1252", errors="replace") if text.replace("\ufffd", "").isascii() else text
    ).encode()


def _is_utf8(block: bytes) -> bool:
    try:
        block.decode()
    except UnicodeDecodeError:
        return False
    return True
