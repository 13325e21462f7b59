"""`add-shot`."""

from pathlib import Path
from typing import Annotated

import typer

from capture_station.cli.capture import follow
from capture_station.cli.options import bench_file_of, client_for
from capture_station.cli.output import progress_bar, say
from capture_station.cli.tree import app


@app.command(epilog="Example: station add-shot data/flowers-result")
def add_shot(
    folder: Annotated[Path, typer.Argument(metavar="RESULT", help="The result of a burst.")],
    out: Annotated[
        Path | None, typer.Option(metavar="TAKE", help="The new take; by default beside the first.")
    ] = None,
    config: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The bench file; by default the take's.")
    ] = None,
) -> None:
    """Take the shot that would help a result most, and reconstruct again.

    The first take and its result stay as they are.
    """
    from capture_station.processing.stack import StackResult, reconstruct
    from capture_station.processing.stack.next_shot import begin_longer_take
    from capture_station.storage.data_folder import result_folder
    from capture_station.storage.files import unused_path

    first = StackResult(folder)
    take = begin_longer_take(first, out)
    with client_for(config or bench_file_of(take.manifest.bench_file), None, start=True) as client:
        follow(client, client.submit_resume(take.path, kept=False))
    added = take.manifest.shots[-1]
    say(f"Added focus step {added.focus} at f/{added.f_number:g}, in {take.path}")
    place = unused_path(result_folder(take.path), folder=True)
    with progress_bar() as progress:
        reconstruct(take.path, place, method=first.manifest.method, progress=progress)
    say(f"Reconstructed into {place}")
