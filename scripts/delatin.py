"""Prints the triangles and the median seconds that Delatin takes for a grid of float32, which is in memory by then.

usage: delatin.py RAW WIDTH HEIGHT METRES
"""

import statistics
import sys
import time

import numpy
from pydelatin import Delatin  # type: ignore[import-not-found]


def main(path: str, width: str, height: str, metres: str) -> None:
    heights = numpy.fromfile(path, "f4").reshape(int(height), int(width))
    seconds = []
    for _ in range(5):
        started = time.perf_counter()
        mesh = Delatin(heights, width=int(width), height=int(height), max_error=float(metres))
        seconds.append(time.perf_counter() - started)
    print(len(mesh.triangles), statistics.median(seconds))


main(*sys.argv[1:])
