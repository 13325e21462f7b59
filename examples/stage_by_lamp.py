"""Sweep a stage and a lamp, and open the snaps as one array with named coordinates."""

import numpy as np

from capture_station import api

with api.connect("station.toml") as bench, bench.hold() as hold:

    def set_up(stage_mm: float, lamp: float) -> None:
        bench.simulate(shift_px=[4 * stage_mm, 0], light=lamp)  # your own devices go here

    hold.set_exposure(f_number=8, exposure_s=1 / 20)
    hold.set_focus(step=22)
    for stage_mm in np.linspace(0, 2, 3):
        for lamp in (0.5, 1.0):
            set_up(stage_mm, lamp)
            hold.snap(take="sweep", metadata={"stage_mm": stage_mm, "lamp": lamp})

sweep = api.open_array("sweep")  # no picture is read until its values are needed
print(dict(sweep.sizes))
brightness = sweep.sel(stage_mm=1).mean(["y", "x", "channel"])
print(f"Half the lamp gives {brightness.sel(lamp=0.5) / brightness.sel(lamp=1):.1f} of the light")
