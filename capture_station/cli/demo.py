"""`demo`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from capture_station.cli.capture import run_plan
from capture_station.cli.output import progress_bar, say
from capture_station.cli.tree import app

_PLANS = {
    "stack": 'kind = "stack"\nshots = "auto"\n',
    "lightfield": 'kind = "lightfield"\nframes = 50\n',
}
_FRAMES = slice(19, 31)


@app.command(epilog="Example: station demo --out demo")
def demo(
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new or empty folder.")] = Path("demo"),
) -> None:
    """Capture and reconstruct with both instruments, on a simulated bench."""
    from capture_station.storage.files import require_unused

    require_unused(out)
    out.mkdir(parents=True, exist_ok=True)
    _capture(out)
    _show_stack(out)
    _show_light_field(out)
    say("\nRefocus them yourself, in a browser:")
    for kind in _PLANS:
        say(f"  station view {shlex.quote(str(out / 'data' / f'{kind}-result'))}")


def _capture(out: Path) -> None:
    from capture_station.client import connect
    from capture_station.config.bench import example_bench
    from capture_station.config.plan import load_plan

    (out / "station.toml").write_text(example_bench(light=1.5), encoding="utf-8")
    say("Capturing a burst of photos and 50 frames of coded video on a SIMULATED bench...")
    with connect(out / "station.toml") as client:
        for kind, text in _PLANS.items():
            (out / f"{kind}.toml").write_text(text, encoding="utf-8")
            run_plan(client, load_plan(out / f"{kind}.toml"), out / "data" / kind)


def _show_stack(out: Path) -> None:
    from capture_station.config.bench import load_bench
    from capture_station.daemon.devices import simulated_bench
    from capture_station.demo.truth import score_stack
    from capture_station.processing.stack import reconstruct
    from capture_station.storage.data_folder import result_folder
    from capture_station.storage.take import Take

    take = Take(out / "data" / "stack")
    with progress_bar() as progress:
        result = reconstruct(take.path, result_folder(take.path), progress=progress)
    score = score_stack(simulated_bench(load_bench(out / "station.toml")), take, result)
    settings = result.focus_steps * len(result.f_numbers)
    say(f"\nStack: {settings} settings from {take.saved} photos. Against the scene's truth:")
    say(f"  photos not shot  {score.photos_db:.1f} dB (nearest shot: {score.nearest_shot_db:.1f})")
    say(f"  all in focus     {score.sharp_db:.1f} dB")
    say(f"  depth            {score.depth_within_2_steps:.0%} of pixels within 2 focus steps")
    say(f"  Open {result.preview}")


def _show_light_field(out: Path) -> None:
    from capture_station.config.bench import load_bench
    from capture_station.demo.truth import score_light_field
    from capture_station.processing.lightfield import reconstruct
    from capture_station.storage.data_folder import result_folder
    from capture_station.storage.result import PREVIEW
    from capture_station.storage.take import Take

    take = Take(out / "data" / "lightfield")
    with progress_bar() as progress:
        result = reconstruct(take.path, result_folder(take.path), frames=_FRAMES, progress=progress)
    score = score_light_field(load_bench(out / "station.toml"), take, result)
    say(f"\nLight field: 25 views of {len(result.numbers)} frames. Against the scene's truth:")
    say(f"  all views        {score.views_db:.1f} dB (one view for all: {score.one_view_db:.1f})")
    say(f"  Open {result.path / PREVIEW}")
