"""What the lens's own Bessel table and optimiser save, beside SciPy's, in a fresh process."""

import argparse
import subprocess
import sys

from measuring import table

SETUP = """
import time, cv2, numpy as np
from station_reconstruction.stack.defocus import lens, lens_fit
sharp = cv2.GaussianBlur(np.random.default_rng(0).random((256, 256), np.float32), (0, 0), 0.7)
shots = np.array([cv2.GaussianBlur(sharp, (0, 0), 0.1 + 0.6 * abs(k - 3)) for k in range(8)])
sample = lens_fit.BlockSample(lens_fit.textured_moments(shots), np.c_[range(8), [2.0] * 8], 8)
first, phases = sample.first_guess(), np.linspace(0.01, 60, 40 * 8 * 64)
start = time.process_time()
"""
WAYS = {
    "The 170 transfer functions of a fit": (
        "import importlib; importlib.reload(lens); [lens._disc(phases) for _ in range(170)]",
        "from scipy.special import j1; [2 * j1(phases) / phases for _ in range(170)]",
    ),
    "Climbing to the lens, in as many steps": (
        "sample.refine(first)",
        "from scipy.optimize import minimize\n"
        "def cost(x):\n"
        "    at = lens_fit.BlockSample(sample.moments, sample.settings + x[3:, None] * [1, 0], 8)\n"
        "    return -at.evidence_for(lens_fit._lens(x)), -sample.gradient(x)\n"
        "minimize(cost, np.r_[np.log(first[0]), first[1:], [0] * 8], jac=True, method='L-BFGS-B',\n"
        "    bounds=[(-9, 9), (0, 0.99), (0, 0.99)] + [(-1, 1)] * 8,\n"
        "    options={'maxfun': lens_fit.ROUNDS})",
    ),
}


def _seconds(code: str) -> float:
    program = f"{SETUP}{code}\nprint(time.process_time() - start)"
    return float(subprocess.check_output([sys.executable, "-c", program]))


def run(options: argparse.Namespace) -> None:
    rows = (
        [name, *(min(_seconds(code) for _ in range(options.repeats)) for code in ways)]
        for name, ways in WAYS.items()
    )
    table("CPU seconds, imports included", ["", "Ours", "SciPy"], rows)
