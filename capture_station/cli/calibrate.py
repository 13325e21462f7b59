"""`station calibrate`: the guided run, and `fit`, `show` and `detect`."""

from __future__ import annotations

import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from capture_station.cli.options import BENCH_FILE, Config
from capture_station.cli.output import AsJson, progress_bar, remark, say, say_json
from capture_station.cli.tree import app
from capture_station.errors import BenchError, InputError

if TYPE_CHECKING:
    from capture_station.client import Client
    from capture_station.config.bench import Bench
    from capture_station.processing.calibration.guide import Guide
    from capture_station.processing.calibration.install import Installed
    from capture_station.processing.calibration.steps import Request, Step

calibrate = typer.Typer()
app.add_typer(calibrate, name="calibrate")

ReplaceNewer = Annotated[
    bool, typer.Option("--replace-newer", help="Even if the bench's was measured more lately.")
]
_END_HELP = "The {} end of the range to calibrate. The bench's by default."


@calibrate.callback(invoke_without_command=True, epilog="Example: station calibrate --only lens")
def guided(
    context: typer.Context,
    config: Config = BENCH_FILE,
    only: Annotated[str | None, typer.Option(help="lens or rig. All by default.")] = None,
    resume: Annotated[Path | None, typer.Option(help="Go on in this run's folder.")] = None,
    redo: Annotated[
        list[str] | None, typer.Option(help="With --resume, a step to shoot again.")
    ] = None,
    distance: Annotated[
        list[float] | None, typer.Option(help="Of the focus target in metres, three times or more.")
    ] = None,
    near_count: Annotated[int | None, typer.Option(help=_END_HELP.format("near"))] = None,
    far_count: Annotated[int | None, typer.Option(help=_END_HELP.format("far"))] = None,
    file_format: Annotated[
        str | None, typer.Option("--format", help="raw or jpeg, as your takes will be.")
    ] = None,
    exposure: Annotated[str | None, typer.Option(help="Of the rig's films, in seconds.")] = None,
    replace_newer: ReplaceNewer = False,
    as_json: AsJson = False,
) -> None:
    """Measure the lens and the light-field rig, step by step. Later takes use the outcome."""
    options = {
        "instrument": only,
        "distances_m": distance,
        "near_count": near_count,
        "far_count": far_count,
        "file_format": file_format,
        "exposure_s": exposure,
    }
    given = {name: value for name, value in options.items() if value is not None}
    if command := context.invoked_subcommand:
        if given or resume or redo or replace_newer or as_json or config != BENCH_FILE:
            raise InputError(f"Put the options after `{command}`.")
        return
    if resume and given:
        raise InputError("--resume goes on with the run's own settings. Leave the others out.")
    if redo and not resume:
        raise InputError("--redo shoots a step of an earlier run again. Name it with --resume.")

    from capture_station.config.bench import load_bench
    from capture_station.processing.calibration.guide import Guide

    bench = load_bench(config)
    if resume:
        outcomes = [_walk(Guide(bench, resume), redo or [], replace_newer)]
    else:
        outcomes = [_walk(Guide.start(bench, request), []) for request in _requests(bench, given)]
    changes = [line for outcome in outcomes for line in outcome.differences]
    _announce(replace(outcomes[-1], replaced=outcomes[0].replaced, differences=changes), as_json)


def _requests(bench: Bench, given: dict[str, Any]) -> list[Request]:
    from capture_station.config.validation import validate
    from capture_station.processing.calibration.guide import instruments
    from capture_station.processing.calibration.steps import Request

    wanted = [given["instrument"]] if "instrument" in given else instruments(bench)
    if not wanted:
        raise InputError(f"{bench.path} names no camera. Add one, then calibrate it.")
    return [validate(Request, {**given, "instrument": name}, "calibrate") for name in wanted]


def _walk(guide: Guide, redo: list[str], replace_newer: bool = False) -> Installed:
    from capture_station.client import connect
    from capture_station.config.validation import nearest

    names = [step.name for step in guide.steps()]
    if unknown := [name for name in redo if name not in names]:
        raise InputError(f"There is no step {unknown[0]!r}. {nearest(unknown[0], names)}")
    kept = guide.takes().keys() - redo
    try:
        with connect(guide.bench.path) as client:
            for number, name in enumerate(names):
                step = guide.steps()[number]
                remark(f"\nStep {number + 1} of {len(names)} ({name}): {step.title}")
                seen = _review_earlier(guide, step) if name in kept else None
                remark(seen or _perform(client, guide, step))
        return _finish(guide, replace_newer)
    except BaseException:
        remark(f"To go on: station calibrate --resume {guide.folder} [--redo STEP]")
        raise


def _finish(guide: Guide, replace_newer: bool) -> Installed:
    from capture_station.processing.calibration.guide import needs_operator
    from capture_station.processing.calibration.install import applied, newer_parts
    from capture_station.processing.calibration.report import differences

    present, fitted = applied(guide.bench), guide.fit()
    changes = differences(present, fitted)
    if changes and needs_operator(guide.bench, guide.request.instrument) and sys.stdin.isatty():
        remark("\n".join(["", *newer_parts(present, fitted), *changes]))
        replace_newer = typer.confirm("Replace the bench's calibration?", abort=True, err=True)
    return guide.finish(fitted, replace_newer)


def _perform(client: Client, guide: Guide, step: Step) -> str:
    """Shoot a step until its take can be used or the operator gives up."""
    from capture_station.cli.capture import run_plan
    from capture_station.processing.calibration.guide import needs_operator

    attended = needs_operator(guide.bench, guide.request.instrument)
    while True:
        remark(step.instruction)
        try:
            if attended:
                step = _wait_for_operator(step)
            run_plan(client, step.plan, guide.new_take(step))
            return _review(guide, step)
        except (InputError, BenchError) as error:
            if not attended or not typer.confirm(f"{error}\nTry again?", default=True, err=True):
                raise


def _wait_for_operator(step: Step) -> Step:
    if step.distance_m:
        return step.at(typer.prompt("Measured distance in metres", type=float, err=True))
    typer.prompt("Press Enter when ready", "", show_default=False, err=True)
    return step


def _review(guide: Guide, step: Step) -> str:
    with progress_bar() as progress:
        return guide.review(step, progress)


def _review_earlier(guide: Guide, step: Step) -> str | None:
    try:
        return _review(guide, step)
    except InputError as error:
        remark(f"Its earlier take cannot be used. {error}")
        return None


def _announce(installed: Installed, as_json: bool) -> None:
    from capture_station.processing.calibration.report import advice, summary

    lines, changes = summary(installed.calibration), advice(installed.calibration)
    if as_json:
        paths = {name: getattr(installed, name) for name in ("file", "report", "replaced")}
        paths["differences"] = installed.differences
        say_json({**paths, "summary": lines, "advice": changes})
        return
    say("\n".join(["", *lines, *changes, "", f"Report: {installed.report}"]))
    say(f"Every new take now uses {installed.file}.")
    if installed.replaced:
        say(f"The calibration before it is kept as {installed.replaced}.")
        say("\n".join(f"  {line}" for line in installed.differences))


@calibrate.command(epilog="Example: station calibrate fit data/calibrations/20270105-101500-lens")
def fit(
    takes: Annotated[list[Path], typer.Argument(help="Takes of the charts, or folders of them.")],
    config: Config = BENCH_FILE,
    replace_newer: ReplaceNewer = False,
    as_json: AsJson = False,
) -> None:
    """Calibrate from takes that are already captured."""
    from capture_station.config.bench import load_bench
    from capture_station.processing.calibration.install import refit

    with progress_bar() as progress:
        installed = refit(load_bench(config), takes, progress, replace_newer)
    _announce(installed, as_json)


@calibrate.command(epilog="Example: station calibrate show --out report.png")
def show(
    file: Annotated[
        Path | None, typer.Argument(help="A calibration or a take. The bench's by default.")
    ] = None,
    config: Config = BENCH_FILE,
    out: Annotated[Path | None, typer.Option(help="Draw the report into this new PNG.")] = None,
    as_json: AsJson = False,
) -> None:
    """Say what a calibration holds."""
    from capture_station.config.bench import load_bench
    from capture_station.processing.calibration.report import advice, summary
    from capture_station.storage.calibration import load

    _require_new_png(out)
    if file is None:
        bench = load_bench(config)
        file = bench.locate(bench.calibration)
    file = file / "calibration.json" if file.is_dir() else file
    if not file.is_file():
        raise InputError(f"There is no calibration {file}. `station calibrate` makes one.")
    calibration = load(file)
    if out:
        from capture_station.processing.calibration.plots import draw_report

        out.parent.mkdir(parents=True, exist_ok=True)
        out.write_bytes(draw_report(calibration))
    if as_json:
        say_json({"file": file, "summary": summary(calibration), "advice": advice(calibration)})
    else:
        say("\n".join([*summary(calibration), *advice(calibration)]))


@calibrate.command(epilog="Example: station calibrate detect chart.jpg --out dots.png")
def detect(
    photo: Annotated[Path, typer.Argument(help="A photo of a dot chart.")],
    out: Annotated[Path | None, typer.Option(help="Mark the dots in this new PNG.")] = None,
    as_json: AsJson = False,
) -> None:
    """Find the dots in one photo. (0, 0) is the centre of the sensor's top-left pixel."""
    import numpy as np

    from capture_station.images.write import write_picture
    from capture_station.processing.calibration.charts import grey, read_light
    from station_reconstruction.calibration.dots import find_dots, mark_dots, spacings

    _require_new_png(out)
    light = grey(read_light(photo))
    dots = find_dots(light)
    if not len(dots):
        raise InputError(
            f"{photo} shows no chart of dark dots. If they blur together, stop the lens down or "
            "use a wider pitch."
        )
    if out:
        write_picture(out, mark_dots(light, dots), "srgb", bits=8)
    pitch_px = round(float(np.median(spacings(dots))), 2)
    if as_json:
        say_json({"count": len(dots), "pitch_px": pitch_px, "dots": dots.round(3).tolist()})
    else:
        say(f"{len(dots)} dots, about {pitch_px:g} px apart. --json lists them; --out marks them.")


def _require_new_png(path: Path | None) -> None:
    if path and (path.exists() or path.suffix.lower() != ".png"):
        raise InputError(f"--out {path} must be a .png file that does not exist yet. Name another.")
