"""workloads.py NAME SIZE REPEATS: does that work so often, and prints the seconds it took."""

import sys
import time


def dgemm(n):
    import numpy
    matrix, other, product = numpy.ones((3, n, n))
    return lambda: numpy.matmul(matrix, other, out=product)


def solve(n):
    import numpy
    matrix = numpy.random.default_rng(1).random((n, n))
    return lambda: numpy.linalg.solve(matrix, matrix[0])


def loop(n):
    def run():
        total = 0.0
        for i in range(n):
            total += i * 0.5
    return run


work = {"dgemm": dgemm, "solve": solve, "loop": loop}[sys.argv[1]](int(sys.argv[2]))
start = time.monotonic()
for _ in range(int(sys.argv[3])):
    work()
print(f"{time.monotonic() - start:.6f}")
