import contextlib
import ctypes
import functools
import inspect
import os
import socket
import struct
import sys
import threading
from typing import Any, Callable, TypeVar, cast

__all__ = ["begin", "end", "region"]

_Function = TypeVar("_Function", bound=Callable[..., Any])
_BEGINS, _ENDS = 1, 2

# Under the instrument engine, a marker is a request that the kernel would refuse.
_REQUESTS = 0x52464C00
_instrumented = False
if sys.platform == "linux":
    _prctl = ctypes.PyDLL(None).prctl
    _prctl.argtypes = [ctypes.c_int, ctypes.c_char_p]
    _instrumented = _prctl(_REQUESTS + _BEGINS, None) == 0

# Under the counters engine, it is a message to this socket.
_listener = os.environ.get("ROOFLINE_MARKERS")
_declined: "set[bytes]" = set()


def _tell(kind: int, name: bytes) -> None:
    with contextlib.suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as link:
        link.settimeout(None)
        link.connect(f"\0{_listener}")
        link.send(struct.pack("ii", kind, threading.get_native_id()) + name[:4096])
        if link.recv(1) == b"\2":
            _declined.add(name)


def _mark(kind: int, name: str) -> None:
    if not isinstance(name, str):
        raise TypeError(f"a region's name must be a string, not {type(name).__name__}")
    if _instrumented or _listener:
        text = name.encode(errors="backslashreplace").replace(b"\0", b"\\0")
        if _instrumented:
            _prctl(_REQUESTS + kind, text)
        elif text not in _declined:
            _tell(kind, text)


def begin(name: str) -> None:
    """Enters the region of that name, in this thread."""
    _mark(_BEGINS, name)


def end(name: str) -> None:
    """Leaves it."""
    _mark(_ENDS, name)


class region:
    """A context manager, and a decorator for functions."""

    def __init__(self, name: str) -> None:
        if not isinstance(name, str):
            raise TypeError(f"a region's name must be a string, not {type(name).__name__}; "
                            "as a decorator, write @roofline.region(\"name\")")
        self.name = name

    def __enter__(self) -> "region":
        _mark(_BEGINS, self.name)
        return self

    def __exit__(self, *exception: object) -> None:
        _mark(_ENDS, self.name)

    def __call__(self, function: _Function) -> _Function:
        if (inspect.isgeneratorfunction(function) or inspect.iscoroutinefunction(function)
                or inspect.isasyncgenfunction(function)):
            raise TypeError(f"{function.__name__} does its work after it returns; "
                            "put 'with roofline.region(...)' around the code that drives it")

        @functools.wraps(function)
        def marked(*arguments: Any, **keywords: Any) -> Any:
            with self:
                return function(*arguments, **keywords)

        return cast(_Function, marked)
