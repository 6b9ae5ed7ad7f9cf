"""Whole processes: the first after installing, which compiles, and the best of three later ones."""

import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from timing import print_header, print_line, versions

ROOT = Path(__file__).parents[1]
README = re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text("utf-8"), re.DOTALL)[0]
PROGRAMS = {
    "`posteriori --help`": ["-m", "posteriori", "--help"],
    "Importing `LDA`": ["-c", "from posteriori import LDA"],
    "`examples/penguins.py`": [ROOT / "examples" / "penguins.py"],
    "The README's example": ["-c", README],
}


def seconds(arguments: list[object], folder: str) -> float:
    start, environment = time.perf_counter(), {**os.environ, "NUMBA_CACHE_DIR": folder}
    command = [sys.executable, *map(str, arguments)]
    subprocess.run(command, cwd=folder, env=environment, capture_output=True, check=True)
    return time.perf_counter() - start


if __name__ == "__main__":
    print(versions())
    print_header("Program", "First run (s)", "Later (s)")
    for name, arguments in PROGRAMS.items():
        with tempfile.TemporaryDirectory() as folder:
            first, *later = (seconds(arguments, folder) for _ in range(4))
        print_line([name, f"{first:.2f}", f"{min(later):.2f}"])
