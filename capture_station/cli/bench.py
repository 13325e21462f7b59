"""Setting up a bench: what is attached, whether it works, and what its modulator must hold."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from capture_station.cli.options import BENCH_FILE, Config, Remote, client_for
from capture_station.cli.output import AsJson, remark, say, say_json
from capture_station.cli.tree import app
from capture_station.errors import BenchError, Busy, InputError

if TYPE_CHECKING:
    from capture_station.client import Client


@app.command(epilog="Example: station devices --json")
def devices(as_json: AsJson = False) -> None:
    """List what is attached, as lines to paste into station.toml."""
    from capture_station.daemon.attached import find_attached

    report = find_attached()
    say_json(report) if as_json else _say_attached(report)


def _say_attached(report: dict[str, Any]) -> None:
    roles = set()
    for device in report["devices"]:
        # A role takes one device, so further candidates come as comments.
        say(_as_toml(device, prefix="# " * (device["role"] in roles)))
        roles.add(device["role"])
    for failure in report["problems"]:
        remark(f"{failure['driver']}: {failure['problem']}")
    if not roles:
        remark("No device was found. Switch them on, and check their cables.")


def _as_toml(device: dict[str, Any], prefix: str) -> str:
    import tomlkit

    table = {"driver": device["driver"]}
    if device["options"]:
        table["options"] = tomlkit.inline_table()
        table["options"].update(device["options"])
    lines = tomlkit.dumps({device["role"]: table}).splitlines()
    heading = f"# {' '.join(device['description'].split())}"
    return "\n".join([heading, *(prefix + line for line in lines), ""])


@app.command(epilog="Example: station check --config bench/station.toml")
def check(config: Config = BENCH_FILE, remote: Remote = None, as_json: AsJson = False) -> None:
    """Try every device, and report all problems with their remedies.

    This moves the lens, takes two photos, and films to measure black, a display's delay
    and code contrast.
    """
    with client_for(config, remote, start=True) as client:
        report = _ask_for_check(client)
    say_json(report) if as_json else _say_check(report)
    if not report["ready"]:
        count = sum(len(device["problems"]) for device in report["devices"].values())
        raise BenchError(f"The bench is not ready: {count} problem{'s' * (count > 1)}.")


def _ask_for_check(client: "Client") -> dict[str, Any]:
    try:
        return client.check()
    except Busy as error:
        states = client.status()["devices"].items()
        lines = [f"{role}: {d['state']} {d['problem'] or ''}".rstrip() for role, d in states]
        raise Busy("\n".join([str(error), "The daemon last saw:", *lines])) from None


def _say_check(report: dict[str, Any]) -> None:
    for role, device in report["devices"].items():
        name = device["identity"]["model"] if device["identity"] else device["driver"]
        say(f"{'FAIL' if device['problems'] else 'ok  '}  {role}: {name}")
        for problem in device["problems"]:
            say(f"      - {problem}")
    if report["contrast"]:
        say("\nExposure  Code contrast")
        for point in report["contrast"]:
            say(f"{1000 * point['exposure_s']:5.1f} ms  {point['contrast']:5.2f}")
    if safe_s := report["longest_safe_exposure_s"]:
        say(f"Longest safe exposure: {1000 * safe_s:.1f} ms")
    if video := report.get("video"):
        dark = "" if video["dark_frame"] is None else f" (a dark frame: {video['dark_frame']:g})"
        say(
            f"\nThe video camera filmed at {video['rate_hz']:.4g} Hz, with black at "
            f"{video['black']}{dark} and white at {video['white']}."
        )
    # A simulated panel may be a board too, and then delay_s in the bench file is the board's.
    if (delay_s := report.get("delay_s")) is not None and not report["contrast"]:
        say(
            f"A picture takes {1000 * delay_s:.0f} ms to reach the camera. Capture measures that "
            f"before each take, unless [panel] has delay_s = {delay_s:g}."
        )
    for note in report.get("notes", ()):
        say(note)
    if lens := report.get("lens"):
        say("\nMeasured from live view. Under [lens]:")
        for key in ("travel_counts", "backlash_counts"):
            say(f"{key} = {lens[key]}")
    if report["ready"]:
        say(f"\nThe {'SIMULATED ' * report['simulated']}bench is ready.")


@app.command(epilog='Example: station repertoire --sequence "2ms Balanced.seq3"')
def repertoire(
    out: Annotated[
        Path | None,
        typer.Option(help="The file to write.", show_default="station.repz or station.repz11"),
    ] = None,
    config: Config = BENCH_FILE,
    sequence: Annotated[
        list[Path] | None,
        typer.Option(
            help="The vendor's .seq3 or .seq11 file, if the bench file names none. "
            "For a pair, give it twice: positive, then inverse."
        ),
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace an existing file.")] = False,
) -> None:
    """Write the bench's aperture codes and patterns as a repertoire for a ForthDD board."""
    from capture_station.acquisition.devices import panel_plays
    from capture_station.config.bench import load_bench
    from capture_station.daemon.repertoire import sequence_files, write_repertoire
    from station_drivers.forthdd.repertoire import ARCHIVE_SUFFIXES

    bench = load_bench(config)
    if bench.modulator and not panel_plays(bench):
        raise InputError(
            "This bench's panel is a display, which needs no repertoire. Just capture."
        )
    sequences = sequence_files(bench, sequence or ())
    suffix = ARCHIVE_SUFFIXES[sequences[0].suffix.lower()]
    out = out or Path(f"station{suffix}")
    if out.suffix.lower() not in ARCHIVE_SUFFIXES.values():
        raise InputError(f"MetroCon opens only {suffix} files. Name {out} so.")
    if out.exists() and not force:
        raise InputError(f"{out} exists. Name another file, or add --force to replace it.")
    orders = write_repertoire(bench, out, sequences)
    for number, order in enumerate(orders):
        say(f"{number:3}  {order.name}: {len(order.codes)} images")
    say(f"Wrote {out}. Load it into the board with MetroCon, then run `station check`.")
