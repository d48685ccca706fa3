"""Named regions for `roofline run`. Without the tool they do nothing.

    with roofline.region("solve"):
        ...

    @roofline.region("assemble")
    def assemble(): ...
"""

import contextlib
import ctypes
import sys

__all__ = ["begin", "end", "region"]

# A marker is a request that the kernel refuses and the tool answers. One with no name only asks.
_BEGIN, _END = 0x52464C01, 0x52464C02
_measured = False
if sys.platform == "linux":
    _prctl = ctypes.PyDLL(None).prctl
    _prctl.argtypes = [ctypes.c_int, ctypes.c_char_p]
    _measured = _prctl(_BEGIN, None) == 0


def _mark(request: int, name: str) -> None:
    if _measured:
        _prctl(request, name.encode(errors="backslashreplace").replace(b"\0", b"\\0"))


def begin(name: str) -> None:
    """Enters the region of that name, in this thread."""
    _mark(_BEGIN, name)


def end(name: str) -> None:
    """Leaves it."""
    _mark(_END, name)


class region(contextlib.ContextDecorator):
    """A context manager, and a decorator for functions."""

    def __init__(self, name: str) -> None:
        if not isinstance(name, str):
            raise TypeError(f"a region's name must be a string, not {type(name).__name__}; "
                            "as a decorator, write @roofline.region(\"name\")")
        self.name = name

    def __enter__(self) -> "region":
        begin(self.name)
        return self

    def __exit__(self, *exception: object) -> None:
        end(self.name)
