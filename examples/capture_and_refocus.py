"""Capture a burst, reconstruct it, and find where the middle of the picture is sharp."""

from capture_station import api


def show(event: api.Event) -> None:
    if event["event"] == "saved":
        print(f"{event['frames']} of {event['planned']} shots saved")


with api.connect("station.toml") as bench:
    job = bench.capture(api.StackPlan(shots=8, f_number=2.8, name="example"), on_event=show)

result = api.reconstruct(job.out, job.out.with_name(f"{job.out.name}-result"))
width, height = result.size
focus = float(result.depth()[height // 2, width // 2].clip(0, result.focus_steps - 1))
photo = result.photo(focus, f_number=2.8)
print(f"The middle is sharp at step {focus:.1f}; that photo is an array of {photo.shape}")
