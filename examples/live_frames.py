"""Watch the video camera, and print the codes that the pictures prove."""

from itertools import islice

from capture_station import api

with api.connect("station.toml") as bench:
    frames = bench.frames("video_camera", timeout_s=60)
    proven = (frame for frame in frames if frame.facts["code"] is not None)
    for frame in islice(proven, 5):
        print(f"Code {frame.facts['code']:2}: mean level {frame.pixels.mean():.0f}")
