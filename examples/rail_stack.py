"""A focus stack from your own rail. The lens stays still, and each snap states its position."""

import numpy as np

from capture_station import api

with api.connect("station.toml") as bench, bench.hold() as hold:

    def move_rail(position_mm: float) -> None:
        bench.simulate(away_m=-position_mm / 1000)  # your own device goes here

    hold.set_exposure(exposure_s=1 / 100)
    hold.set_focus(step=8)
    for position_mm in np.linspace(0, 300, 7):
        move_rail(position_mm)
        hold.snap(take="rail", position=position_mm)

result = api.reconstruct("rail", "rail-result")
print(f"{api.Take('rail').saved} snaps gave a depth map of {result.depth().shape}")
