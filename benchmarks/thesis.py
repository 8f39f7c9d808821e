"""Run and time each command in the table of docs/thesis.md: `python -m benchmarks.thesis`."""

import re
import shlex
import tempfile
from pathlib import Path

from benchmarks.common import REFERENCE, run_python
from microgrid.io.datasets import fetch

PAGE = Path(__file__).parents[1] / "docs" / "thesis.md"


def main():
    with tempfile.TemporaryDirectory() as folder:
        for name in ("belgium", "valencia"):
            fetch(name, folder, REFERENCE / "data")
        for command in re.findall(r"\| `(microgrid .+?)` \|", PAGE.read_text(encoding="utf-8")):
            output, seconds, megabytes = run_python("-m", *shlex.split(command), cwd=folder)
            print(f"$ {command}\n{output}{seconds:.1f} s, {megabytes:.0f} MB\n", flush=True)


if __name__ == "__main__":
    main()
