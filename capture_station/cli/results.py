"""What the command line says about a result of either kind."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from capture_station.cli.output import remark, say, say_json

if TYPE_CHECKING:
    from capture_station.processing.result import Result


def report_result(result: "Result[Any]", as_json: bool, **more: object) -> None:
    if as_json:
        return say_json(result.summary() | more)
    for note in result.notes:
        remark(f"note: {note}")
    for left_out in result.left_out:
        if not any(left_out.file in note for note in result.notes):
            remark(f"note: {left_out.file} was left out: {left_out.reason}")
    for sentence in result.report():
        say(sentence)
    if result.preview.exists():
        say(f"See {result.preview}.")
    return None


def inspect_result(path: Path, as_json: bool) -> None:
    from capture_station.processing.sources import open_result

    result = open_result(path)
    outdated, source = result.outdated(), result.manifest.source_name
    report_result(result, as_json, outdated=outdated)
    if not as_json:
        made = f"Made from {source} by the {result.method} method"
        say(made + ", on a simulated bench" * result.simulated + ".")
        say("It is whole." if result.whole else "It holds only part of its source.")
        if result.manifest.source_digest is None:
            say("A result of format 1 cannot be compared with its source.")
        elif outdated is None:
            say(f"It cannot be compared with {source}, which is gone.")
        elif outdated:
            say(f"It is OUTDATED: {source} has changed since. Reconstruct into another folder.")
        else:
            say(f"It matches what {source} holds now.")
    result.verify()
