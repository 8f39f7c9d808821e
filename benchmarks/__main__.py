"""Run benchmarks one after another: `python -m benchmarks [NAME ...]`, or all of them."""

import subprocess
import sys

from benchmarks.common import REFERENCE

ARGUMENTS = {
    "reference": [],
    "sizing": [],
    "operations": [],
    "reading": [],
    "studies": [],
    "learning": [],
    "sb3": [str(REFERENCE / "cases" / "belgium-control.toml"), "--test-years", "3"],
}

for name in sys.argv[1:] or ARGUMENTS:
    if name not in ARGUMENTS:
        raise SystemExit(f"There is no benchmark {name}. Choose from: {', '.join(ARGUMENTS)}.")
    print(f"\n== {name} ==", flush=True)
    subprocess.run([sys.executable, "-m", f"benchmarks.{name}", *ARGUMENTS[name]], check=True)
