"""What the measuring scripts share: running, timing, and rows of a Markdown table."""
import json
import os
import re
import resource
import statistics
import subprocess
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# The variable BILLOD names a program to measure, in place of building this checkout's.
BILLOD = [os.environ.get("BILLOD", Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")) / "release/billod"), "--no-config"]


def build():
    if "BILLOD" not in os.environ:
        subprocess.run(["cargo", "build", "--release", "--locked"], cwd=ROOT, check=True)
    print(output(BILLOD[0], "--version", "--verbose"))
    print(next((line for line in open("/proc/cpuinfo") if line.startswith("model name")), ""))


def made(path, write, *arguments):
    """The path, which is written first if it is missing."""
    if not path.exists():
        write(path, *arguments)
    return path


def output(*command):
    return subprocess.run(list(map(str, command)), check=True, stdout=subprocess.PIPE, text=True).stdout


def run(*command):
    """Seconds, peak megabytes and standard output. GNU time forks it, so that none of our own memory is counted."""
    started = time.perf_counter()
    done = subprocess.run(["/usr/bin/time", "-f", "%M", *map(str, command)], capture_output=True, text=True)
    seconds = time.perf_counter() - started
    if done.returncode:
        raise SystemExit(f"{' '.join(map(str, command))} failed:\n{done.stderr}")
    return seconds, int(done.stderr.split()[-1]) * 1024 / 1e6, done.stdout


def run_for_cpu(*command):
    """As `run`, but the seconds are those of all threads together, which a busy machine disturbs less."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    _, megabytes, printed = run(*command)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before, megabytes, printed


def race(*commands, rounds=5, cpu=False):
    """Each command's median seconds and megabytes, taking turns, after a round that warms the disk and the driver."""
    measure = run_for_cpu if cpu else run
    runs = [[measure(*command)[:2] for command in commands] for _ in range(rounds + 1)][1:]
    return [[statistics.median(column) for column in zip(*own)] for own in zip(*runs)]


def bench(*arguments):
    """The first row of `billod bench`, and the process's peak megabytes."""
    _, megabytes, printed = run(*BILLOD, "bench", "--json", *arguments)
    return json.loads(printed)[0], megabytes


def heading(*names):
    print("\n| " + " | ".join(names) + " |\n" + "|---" * len(names) + "|")


def digits(value):
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def row(work, ours, other, unit, target=None):
    verdict = "" if target is None else f"{target:g}×" + ("" if ours <= target * other else " **missed**")
    print(f"| {work} | {digits(ours)} {unit} | {digits(other)} {unit} | {ours / other:.3f}× | {verdict} |", flush=True)


def grid_triangles(columns, rows):
    """Two triangles for each cell of a grid of vertices that are numbered row by row."""
    import numpy
    corner = numpy.arange(columns * rows, dtype="u4").reshape(rows, columns)[:-1, :-1].reshape(-1, 1)
    return (corner + numpy.array([0, columns, 1, 1, columns, columns + 1], dtype="u4")).reshape(-1, 3)


def crate_tables(printed):
    """The terrain benchmark's own table, then billod's time over each peer's from criterion's `work/size/who` lines."""
    print("", *(line for line in printed.splitlines() if line.startswith("|")), sep="\n")
    units, times = {"ns": 1e-9, "µs": 1e-6, "ms": 1e-3, "s": 1}, {}
    for work, size, who, middle, unit in re.findall(r"^([\w ]+)/(\d+)/([^\n:]+?)\s+time:\s+\[\S+ \S+ (\S+) (\S+)", printed, re.M):
        times.setdefault(work, {}).setdefault(who, {})[int(size)] = float(middle) * units[unit]
    heading("Time ÷ the peer's, by triangles", "1,000", "10,000", "100,000", "1,000,000")
    for work, runs in times.items():
        peers = [who for who in runs if not who.startswith("billod")]
        for who in (who for who in runs if who not in peers):
            ratios = (f"{time / min(runs[peer][size] for peer in peers):.2f}×" for size, time in runs[who].items())
            print(f"| {work}: {who}, against {' or '.join(peers)} | " + " | ".join(ratios) + " |")
