"""Hold the bench, and move your own stage between shots."""

from capture_station import api


def move_stage(position_mm: float) -> None:
    print(f"Stage at {position_mm} mm")  # your own device goes here


with api.connect("station.toml") as bench, bench.hold() as hold:
    hold.set_exposure(f_number=8, exposure_s=1 / 10, iso=100)
    hold.set_focus(step=22)
    for position_mm in (0.0, 0.5, 1.0):
        move_stage(position_mm)
        picture = hold.snap(take="scan", metadata={"stage_mm": position_mm})
        print(f"Mean light {picture.pixels.mean():.3f}")

take = api.Take("scan")
print(f"{take.saved} snaps are in {take.path}")
