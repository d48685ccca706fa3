"""Regions from Python. The work is in the library that the argument names."""

import ctypes
import sys

import roofline

flops = ctypes.CDLL(sys.argv[1]).in_library


@roofline.region("décoré\0")
def failing():
    flops(500)
    raise KeyError


flops(300)
with roofline.region("kernel"):
    flops(100000)
for _ in range(2):
    try:
        failing()
    except KeyError:
        flops(300)
