"""Compresses what the lab keeps: a run's state takes some 13 MB, and there is one for each action."""

import sys

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd


def compress(data: bytes) -> bytes:
    """`data`, made smaller in a quick way."""
    return zstd.compress(data, 1)


def decompress(data: bytes) -> bytes:
    """What `compress` was given."""
    return zstd.decompress(data)
