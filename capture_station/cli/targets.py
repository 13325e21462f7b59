"""`station targets`."""

from pathlib import Path
from typing import Annotated

import typer

from capture_station.cli.output import say
from capture_station.cli.tree import app
from capture_station.errors import InputError


@app.command(epilog="Example: station targets --paper letter")
def targets(
    out: Annotated[Path, typer.Option(help="A new or empty folder.")] = Path("targets"),
    paper: Annotated[str | None, typer.Option(help="a4 or letter. Both by default.")] = None,
) -> None:
    """Write the calibration charts as PDFs, true to scale."""
    from capture_station.storage.files import staging
    from station_targets.printing import PAPERS_MM, pages

    papers = [paper.lower()] if paper else list(PAPERS_MM)
    if papers[0] not in PAPERS_MM:
        raise InputError(f"There are no charts for {paper!r} paper. Use {' or '.join(PAPERS_MM)}.")
    with staging(out) as folder:
        for name, pdf in (page for size in papers for page in pages(size)):
            (folder / name).write_bytes(pdf)
            say(str(out / name))
    say("Print at 100% on matt paper, check the scale bar with a ruler, and mount each flat.")
