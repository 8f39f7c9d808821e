"""What the benchmarks share: where the reference cases are, and timing."""

import os
import subprocess
import sys
import time
from pathlib import Path

REFERENCE = Path(os.environ.get("MICROGRID_REFERENCE", Path(__file__).parents[2] / "shared")).resolve()


def timed(function, *arguments, **options):
    """A call's result and its wall time in seconds."""
    start = time.perf_counter()
    return function(*arguments, **options), time.perf_counter() - start


def median_seconds(function, runs=3):
    return sorted(timed(function)[1] for _ in range(runs))[runs // 2]


def run_python(*arguments, **options):
    """A fresh process's output, wall time in seconds and peak memory in MB."""
    start = time.perf_counter()
    command = [sys.executable, *map(str, arguments)]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True, **options
    ) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"{' '.join(command)} failed")
    return output, time.perf_counter() - start, usage.ru_maxrss / 1024
