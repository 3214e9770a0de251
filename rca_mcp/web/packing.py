"""Compresses an episode's steps for the HTML report, whose script unpacks them when the episode is opened."""

import base64
import gzip
from bisect import bisect_right
from collections.abc import Sequence
from functools import cache

from pydantic_core import to_json

from rca_mcp.domain.transcript import Call, Transcript
from rca_mcp.text import clip, pairs
from rca_mcp.web.failures import FailureExplanation
from rca_mcp.web.review import Review

_TEXT_LIMITS_CHARS = (20, 80, 300, 800, 1_500, 2_500, 4_000, 20_000)


def pack(
    transcript: Transcript,
    remarks: Sequence[str],
    most_bytes: int,
    interruption: FailureExplanation | None = None,
) -> str:
    """The episode's review and calls as gzipped JSON in base64, in `most_bytes` if that is possible.

    To fit, all texts are cut to one length; no step is left out. `remarks` are what a model wrote between its
    calls, and `interruption` is as for `failures`.
    """
    review = Review.of(transcript, interruption)
    longest = max((len(text) for text in (*remarks, *(call.text for call in transcript.calls))), default=0)

    @cache
    def cut_to(limit: int) -> str:
        details = {
            "review": review,
            "calls": [_step(call, limit) for call in transcript.calls],
            "remarks": [clip(remark, limit) for remark in remarks],
            "cut_to": limit if longest > limit else None,
        }
        return base64.b64encode(gzip.compress(to_json(details), compresslevel=6, mtime=0)).decode()

    fitting = bisect_right(_TEXT_LIMITS_CHARS, most_bytes, lo=1, key=lambda limit: len(cut_to(limit)))
    return cut_to(_TEXT_LIMITS_CHARS[fitting - 1])


def _step(call: Call, limit: int) -> dict[str, object]:
    whole = len(to_json(call.arguments)) <= limit
    return {
        "step": call.step,
        "tool": call.tool,
        "arguments": call.arguments if whole else {"cut": pairs(call.arguments, limit)},
        "text": clip(call.text, limit),
        "is_error": call.is_error,
        "reward": call.reward,
        "verdict": call.effect and call.effect.verdict,
    }
