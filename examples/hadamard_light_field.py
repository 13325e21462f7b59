"""A still scene's light field through Hadamard codes, as in Liang et al., SIGGRAPH 2008.

Every code of an S-matrix is equally bright, so the station adds marker frames to prove their order.
"""

from pathlib import Path

import numpy as np
import tomlkit
from scipy.linalg import hadamard

from capture_station import api

s_matrix = (1 - hadamard(16)[1:, 1:]) // 2  # 15 codes for 3x5 cells, 8 of them open
np.savetxt("hadamard.csv", s_matrix, fmt="%d", delimiter=",")

# A copy of the bench with these codes. A real board needs `station repertoire` for it first.
tables = tomlkit.parse(Path("station.toml").read_text()).unwrap()
tables["calibration"] = "hadamard-calibration.json"
tables["panel"] |= {"grid": [3, 5], "codes": {"default": "hadamard.csv"}}
tables.setdefault("simulation", {}).setdefault("video", {})["speed"] = 0
Path("hadamard.toml").write_text(tomlkit.dumps(tables))

with api.connect("hadamard.toml") as bench:
    take = api.Take(bench.capture({"kind": "lightfield", "frames": 15}, "hadamard").out)
print(f"Labels: {take.labels.tolist()}, proven by {take.summary()['proofs']}")

result = api.reconstruct(take, "hadamard-result", method="demultiplex", frames=slice(7, 8))
print(f"The views are an array of {result.views(7).shape}")
