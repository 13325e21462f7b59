import subprocess
import sys
from pathlib import Path

import pytest

from tests.benches import write_bench

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ([EXAMPLES / "capture_and_refocus.py"], "an array of (128, 192, 3)"),
        ([EXAMPLES / "step_by_step.py"], "3 snaps are in scan"),
        ([EXAMPLES / "live_frames.py"], "Code "),
        ([EXAMPLES / "rail_stack.py"], "7 snaps gave a depth map of (128, 192)"),
        (
            [EXAMPLES / "stage_by_lamp.py"],
            "'lamp': 2, 'y': 128, 'x': 192, 'channel': 3}\nHalf the lamp gives 0.5",
        ),
        (["-m", "pytest", "-p", "no:cacheprovider", EXAMPLES / "test_my_stage.py"], "2 passed"),
        (["-m", "pytest", "-p", "no:cacheprovider", EXAMPLES / "test_my_bench.py"], "1 passed"),
    ],
)
def test_an_example_runs(tmp_path, words, expected):
    write_bench(tmp_path)
    done = subprocess.run([sys.executable, *words], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert expected in done.stdout
