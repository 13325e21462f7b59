"""Every method on the real pictures of the acceptance scorers."""

import argparse
import json
import shlex
import subprocess
import sys
from pathlib import Path

from measuring import STATION, table

SCORERS = Path(__file__).resolve().parents[3] / "shared" / "acceptance"
RUNS = {
    "real focal stacks": ["score_stack.py"],
    "real apertures": ["score_aperture.py"],
    "all in focus": ["score_sharp.py"],
    "16 uniform shots": ["score_grid.py", "--uniform"],
    "16 chosen shots": ["score_grid.py"],
    "8 chosen shots": ["score_grid.py", "--count", "8"],
}


def run(options: argparse.Namespace) -> None:
    if not SCORERS.is_dir():
        print(f"\nQuality is not measured, because {SCORERS} is missing.")
        return
    for method in options.method:
        for title, (scorer, *flags) in RUNS.items():
            file = options.work / "scores.json"
            asked = ["--station", shlex.join(STATION), "--method", method, "--json", str(file)]
            command = [sys.executable, str(SCORERS / scorer), *flags, *asked]
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
            scores = json.loads(file.read_text())
            rows = ([name, *row.values()] for name, row in scores.items())
            table(f"{method}: {title}", ["", *scores["mean"]], rows)
