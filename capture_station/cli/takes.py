"""`inspect` and `list`: what is on the disk."""

from pathlib import Path
from typing import Annotated, Any

import typer

from capture_station.cli.options import BENCH_FILE, Config
from capture_station.cli.output import AsJson, say, say_json
from capture_station.cli.tree import app
from capture_station.errors import DamageError, InputError, StationError

_PROOFS = {
    "frame": "by their own brightness",
    "window": "by the brightness of the frames around them",
    "markers": "by marker frames at each end of their run",
    "delay": "by waiting out the panel's delay",
}


@app.command(epilog="Example: station inspect take")
def inspect(
    path: Annotated[Path, typer.Argument(metavar="FOLDER", help="A take, time-lapse or result.")],
    as_json: AsJson = False,
) -> None:
    """Sum up a take or a result, and verify its files. Fails only on damage."""
    from capture_station.storage.result import is_result
    from capture_station.storage.take import Take, is_take
    from capture_station.storage.timelapse import numbered_takes

    if is_result(path):
        from capture_station.cli.results import inspect_result

        return inspect_result(path, as_json)
    numbered = [] if is_take(path) else numbered_takes(path)
    reports, damage = {}, []
    for take in map(Take, numbered or [path]):
        summary, found = take.summary(), list(take.damage())
        reports[take.path.name] = {**summary, "damage": found}
        damage += found
        if not as_json:
            say(take.describe()) if numbered else _say_summary(path, summary)
    if as_json:
        say_json({"takes": reports} if numbered else reports[path.name])
    if damage:
        raise DamageError(damage[0] + f" ({len(damage)} faults in all)" * (len(damage) > 1))
    return None


def _say_summary(path: Path, summary: dict[str, Any]) -> None:
    traits = [trait for trait in ("simulated", "calibrated") if summary[trait]]
    say(f"{path}: {', '.join([summary['state'], *traits])} {summary['kind']} take")
    say(f"Frames: {summary['frames']}" + f" of {summary['planned']}" * bool(summary["planned"]))
    if summary["unusable"]:
        lost, unlabelled = summary["unusable"] - summary["unlabelled"], summary["unlabelled"]
        say(
            f"Cannot be used: {summary['unusable']} ({lost} lost, {unlabelled} with no proven code)"
        )
    for proof, frames in summary.get("proofs", {}).items():
        say(f"Labels: {frames} proven {_PROOFS[proof]}")
    for gap in summary.get("gaps", [])[:20]:
        say(f"Gap: frames {gap['first']} to {gap['stop'] - 1}, {gap['cause']}")
    if (more := len(summary.get("gaps", [])) - 20) > 0:
        say(f"...and {more} more gaps, which --json lists.")
    for key in ("name", "notes", "metadata"):
        if summary[key]:
            say(f"{key.capitalize()}: {summary[key]}")
    for text in summary["remarks"]:
        say(f"Remark: {text}")
    if summary["state"] == "partial" and summary["planned"]:
        say(f"Stopped: {summary['stopped_by'] or 'still running, or the daemon was killed.'}")
        say("`station resume` with this folder finishes it.")


@app.command("list", epilog="Example: station list data")
def list_stored(
    folder: Annotated[
        Path | None, typer.Argument(help="By default the bench's data folder.")
    ] = None,
    config: Config = BENCH_FILE,
    as_json: AsJson = False,
) -> None:
    """Show the takes and results within a folder, and what each costs on disk."""
    from capture_station.config.bench import load_bench
    from capture_station.storage.data_folder import takes_and_results

    if folder and not folder.is_dir():
        raise InputError(f"{folder} is no folder. Name one that holds takes or results.")
    root = folder or load_bench(config).data_folder
    entries = [_entry(path) for path in takes_and_results(root)]
    if as_json:
        say_json(entries)
        return
    for entry in entries:
        frames = f"{entry.get('frames')} frames" * ("frames" in entry)
        frames += f", {entry.get('unusable')} unusable" * bool(entry.get("unusable"))
        name = Path(entry["path"]).relative_to(root)
        what = f"{entry.get('kind', '')} {entry['type']}".strip()
        size = f"{entry['bytes'] / 1e6:10,.1f} MB"
        say(f"{size}  {what:17}  {entry['state']:8}  {name}  {frames}".rstrip())
    takes, results = (
        sum(entry["bytes"] for entry in entries if entry["type"] == kind) / 1e6
        for kind in ("take", "result")
    )
    say(f"{root}: {takes:,.1f} MB of takes, and {results:,.1f} MB of results")


def _entry(path: Path) -> dict[str, Any]:
    from capture_station.storage.files import size_on_disk
    from capture_station.storage.result import read_manifest
    from capture_station.storage.take import Take, is_take

    entry = {"path": str(path), "type": "take" if is_take(path) else "result"}
    try:
        if is_take(path):
            summary = Take(path).summary()
            facts = {key: summary[key] for key in ("kind", "state", "frames", "unusable")}
        else:
            manifest = read_manifest(path)
            facts = {"kind": manifest.kind, "state": "complete" if manifest.finished else "partial"}
    except StationError as error:
        facts = {"state": "damaged", "problem": str(error)}
    return {**entry, **facts, "bytes": size_on_disk(path)}
