"""Phase-shifted fringes: four frames give the fringes' phase at every pixel.

To have the simulated panel project onto its scene, set plane = "image" under [simulation.panel].
"""

import numpy as np

from capture_station import api

WIDTH, HEIGHT = 1280, 1024  # the panel's
PERIODS, STEPS = 4, 4

shifts = 2 * np.pi * np.arange(STEPS) / STEPS
across = 2 * np.pi * PERIODS * np.arange(WIDTH) / WIDTH
fringes = 0.5 + 0.5 * np.cos(across - shifts[:, None, None]) + np.zeros((HEIGHT, 1))
np.save("fringes.npy", np.rint(255 * fringes).astype(np.uint8))

plan = {"kind": "patterns", "patterns": "fringes.npy", "average": 2}
with api.connect("station.toml") as bench:
    take = api.Take(bench.capture(plan, "fringes").out)

frames = np.array([take.read_frame(n) for n in range(STEPS)])
wave = np.tensordot(np.exp(1j * shifts), frames, 1)  # the black level cancels
np.save("phase.npy", np.angle(wave))
turns = np.ptp(np.unwrap(np.angle(wave.sum(axis=0)), axis=0)) / (2 * np.pi)
print(f"The phase is in phase.npy. It turns {turns:.0f} times across the picture.")
