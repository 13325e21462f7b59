"""Set up a virtual environment in .venv, then run the demo or the tests.

python3 run.py demo [--out DIR]
python3 run.py test [PYTEST OPTIONS]
"""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PROGRAMS = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin")


def call(program: str, *words: str, cwd: Path | None = ROOT) -> None:
    if status := subprocess.call([PROGRAMS / program, *words], cwd=cwd):
        sys.exit(status)


def install(requirement: str) -> None:
    """Quick when nothing has changed since the last time."""
    stamp = ENVIRONMENT / f"installed{requirement}"
    project = (ROOT / "pyproject.toml").read_bytes()
    if stamp.exists() and stamp.read_bytes() == project:
        return
    print(f"Installing into {ENVIRONMENT}, which takes a few minutes the first time.", flush=True)
    if not PROGRAMS.exists():
        venv.create(ENVIRONMENT, with_pip=True, symlinks=os.name != "nt")
    call("python", "-m", "pip", "install", "--quiet", "--editable", requirement)
    stamp.write_bytes(project)


def main() -> None:
    match sys.argv[1:]:
        case ["demo", *options]:
            install(".")
            call("station", "demo", *options, cwd=None)
            print(f"\nThe `station` command is in {PROGRAMS}. Activate .venv to put it on PATH.")
        case ["test", *options]:
            install(".[dev]")
            call("python", "-m", "pytest", "--numprocesses", "auto", *options)
        case _:
            sys.exit(__doc__)


if __name__ == "__main__":
    main()
