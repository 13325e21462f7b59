"""`capture` and `resume`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from capture_station.cli.options import BENCH_FILE, Config, Remote, bench_file_of, client_for
from capture_station.cli.output import AsJson, progress_bar, remark, say, say_json
from capture_station.cli.tree import app

if TYPE_CHECKING:
    from capture_station.client import Client, Event, Job
    from capture_station.config.plan import Plan

PlanFile = Annotated[Path, typer.Argument(metavar="PLAN", help="A plan file.")]
Out = Annotated[
    Path | None,
    typer.Option(metavar="TAKE", help="A new or empty folder; by default one in the data folder."),
]


def follow(client: "Client", job: "Job") -> "Job":
    """Show a job's progress until it ends. Ctrl-C aborts it."""
    if (status := client.status())["hold"] or (status["job"] and status["job"]["id"] != job.id):
        remark("The bench is in use, so this waits its turn.")
    with progress_bar() as progress:

        def show(event: "Event") -> None:
            if event["event"] == "saved":
                progress(Path(event["take"]).name, event["frames"], event["planned"])
            elif event["event"] == "remark":
                remark(event["text"])
            elif event.get("state") == "reconstructing":
                remark("Captured. Reconstructing...")

        return client.wait(job, show)


def run_plan(client: "Client", plan: "Plan", out: Path | None) -> "Job":
    return follow(client, client.submit(plan, out, kept=False))


@app.command(epilog="Example: station capture plan.toml --out take")
def capture(
    plan_file: PlanFile,
    out: Out = None,
    config: Config = BENCH_FILE,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="List the shots, time and disk space, and stop.")
    ] = False,
    remote: Remote = None,
    as_json: AsJson = False,
) -> None:
    """Run a plan, through the running daemon or else a private one."""
    from capture_station.config.plan import load_plan

    plan = load_plan(plan_file, locate=not remote)
    if dry_run:
        estimate = _estimate(plan, config, remote)
        say_json(estimate) if as_json else _say_estimate(estimate)
        return
    with client_for(config, remote, start=True) as client:
        _say_outcome(client, run_plan(client, plan, out), as_json)


def _estimate(plan: "Plan", config: Path, remote: Path | None) -> dict[str, Any]:
    if remote:
        with client_for(config, remote) as client:
            return client.estimate(plan)
    from capture_station.config.bench import load_bench
    from capture_station.daemon.devices import build_devices
    from capture_station.dry_run import dry_run

    bench = load_bench(config)
    build_devices(bench)  # validates their options, and opens nothing
    return dry_run(bench, plan)


def _say_estimate(estimate: dict[str, Any]) -> None:
    from capture_station.acquisition.burst.exposure import shutter

    listed = [] if estimate.get("auto") else estimate["shots"]
    if estimate.get("auto"):
        say(f"At most {estimate['planned']} shots: the station chooses them from the scene.")
    if listed:
        say("shot  focus  count  aperture  exposure    ISO")
    for number, shot in enumerate(listed):
        aperture = f"f/{shot['f_number']:g}"
        say(
            f"{number:4}  {shot['focus']:5}  {shot['count']:5}  {aperture:>8}  "
            f"{shutter(shot['exposure_s']):>8}  {shot['iso']:5}"
        )
    if estimate["metered"]:
        say("Exposure will be metered, so these times are a guess.")
    elif any(not 1 / 9000 < shot["exposure_s"] < 34 for shot in estimate["shots"]):
        say("Most bodies offer 1/8000 s to 30 s. Capture refuses a time that this one lacks.")
    takes = f"{estimate['takes']} takes of " * (estimate["takes"] > 1)
    unit = "shots" if estimate["shots"] else "frames"
    parts = ", ".join(f"{name[:-2]} {_duration(s)}" for name, s in estimate["parts"].items())
    say(f"{takes}{estimate['planned']} {unit}" + " on a SIMULATED bench" * estimate["simulated"])
    say(f"Time: about {_duration(estimate['seconds'])} (each take: {parts})")
    say(f"Disk: about {_size(estimate['bytes'])}")
    if cost := estimate["reconstruction"]:
        say(f"Reconstruction: about {_duration(cost['seconds'])} and {_size(cost['bytes'])} more")
    if not estimate["learned"]:
        say("These figures improve once the bench has made a take of this kind.")


def _size(size: float) -> str:
    if size >= 1e10:
        return f"{size / 1e9:,.0f} GB"
    return f"{size / 1e6:,.{0 if size >= 1e7 else 1}f} MB"


def _duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"


def _say_outcome(client: "Client", job: "Job", as_json: bool) -> None:
    if as_json:
        say_json(job.model_dump(mode="json"))
        return
    simulated = " (simulated)" * client.status()["simulated"]
    if len(job.takes) > 1:
        say(f"Saved {len(job.takes)} takes{simulated} in {job.out}")
    elif job.planned:
        say(f"Saved {job.frames} of {job.planned} frames{simulated} in {job.out}")
    else:
        say(f"{job.out} is complete.")
    if job.unusable:
        say(f"{job.unusable} frames were lost or have no proven label, and cannot be used.")
    for result in job.results:
        say(f"Reconstructed into {result}")


@app.command(epilog="Example: station resume take")
def resume(
    take: Annotated[
        Path | None,
        typer.Argument(help="An interrupted take or time-lapse. Leave it out to end a pause."),
    ] = None,
    config: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The bench file; by default the take's.")
    ] = None,
    remote: Remote = None,
    as_json: AsJson = False,
) -> None:
    """Finish an interrupted take, or go on after `pause`."""
    from capture_station.storage.take import Take, is_take
    from capture_station.storage.timelapse import read_timelapse

    if take is None:
        with client_for(config or BENCH_FILE, remote) as client:
            client.resume()
        say("Going on.")
        return
    if not (remote or config):
        lapse = None if is_take(take) else read_timelapse(take)
        config = bench_file_of((lapse or Take(take).manifest).bench_file)
    with client_for(config or BENCH_FILE, remote, start=True) as client:
        _say_outcome(client, follow(client, client.submit_resume(take, kept=False)), as_json)
