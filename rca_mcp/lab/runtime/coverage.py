"""Which lines of a repository run."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any

from rca_mcp.lab.runtime.loader import ROOT


@contextmanager
def tracing(on_line: Callable[[str, int], object]) -> Iterator[None]:
    """Calls `on_line` with the path and number of each line that this thread runs in `services/` and `shared/`."""

    def in_function(frame: FrameType, event: str, _: Any) -> Any:
        if event == "line":
            on_line(frame.f_code.co_filename[len(ROOT) :], frame.f_lineno)
        return in_function

    def on_call(frame: FrameType, *_: Any) -> Any:
        is_own = frame.f_code.co_filename.startswith((f"{ROOT}services/", f"{ROOT}shared/"))
        return in_function if is_own else None

    previous = sys.gettrace()
    sys.settrace(on_call)
    try:
        yield
    finally:
        sys.settrace(previous)
