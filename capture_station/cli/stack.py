"""Commands that reconstruct stacks, choose their shots, and train a prior."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from capture_station.cli.options import OwnOptions, Scheduler, TransferCurve, Workers, own_options
from capture_station.cli.output import AsJson, progress_bar, say, say_json
from capture_station.cli.results import report_result
from capture_station.cli.tree import design, reconstruct, train

Method = Annotated[
    str | None,
    typer.Option(help="defocus (the default), pixel (the paper's), spline, or an installed one."),
]
Prior = Annotated[Path | None, typer.Option(help="A file from `station train prior`.")]
NoAlign = Annotated[
    bool, typer.Option("--no-align", help="The shots are aligned already, and nothing moved.")
]


@reconstruct.command("stack", epilog="Example: station reconstruct stack take --out result")
def reconstruct_stack(
    source: Annotated[
        Path, typer.Argument(help="A take, a folder of photos, a multi-page TIFF or a video.")
    ],
    out: Annotated[Path, typer.Option(help="A new or empty folder.")],
    method: Method = None,
    no_align: NoAlign = False,
    keep_all: Annotated[
        bool,
        typer.Option(
            "--keep-all", help="Use every photo as listed, without checking it against the others."
        ),
    ] = False,
    focus_steps: Annotated[
        int | None, typer.Option(help="For a folder. By default the last step is the largest shot.")
    ] = None,
    transfer: TransferCurve = None,
    prior: Prior = None,
    option: OwnOptions = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    as_json: AsJson = False,
) -> None:
    """Compute depth and an all-in-focus picture, and prepare every other focus and aperture."""
    from capture_station.processing import stack
    from station_reconstruction.stack.methods import METHODS

    with progress_bar() as progress:
        result = stack.reconstruct(
            source,
            out,
            method=method,
            align=not no_align,
            keep_all=keep_all,
            focus_steps=focus_steps,
            transfer=transfer,
            prior=prior,
            workers=workers,
            scheduler=scheduler,
            progress=progress,
            **own_options(option, METHODS, method),
        )
    report_result(result, as_json)


@design.command("shots", epilog="Example: station design shots --count 16 --out shots.csv")
def design_shots(
    count: Annotated[int, typer.Option(help="How many shots to choose.")],
    out: Annotated[Path | None, typer.Option(help="A CSV file. By default they are shown.")] = None,
    method: Method = None,
    prior: Prior = None,
    focus_steps: Annotated[
        int | None, typer.Option(min=2, max=1000, help="By default the prior's, or else 45.")
    ] = None,
    f_number: Annotated[
        list[float] | None,
        typer.Option(
            min=0.5, max=128, help="An aperture to choose from; once for a focus-only burst."
        ),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """The shots that a method does best with. The grid is the reference bench's by default."""
    from capture_station.processing.stack.design import best_shots, shot_table, write_shots

    with progress_bar() as progress:
        shots = best_shots(count, method, prior, focus_steps, f_number, progress)
    if out:
        write_shots(out, shots)
    if as_json:
        say_json({"shots": [shot._asdict() for shot in shots]})
    else:
        say(f"Wrote {count} shots to {out}." if out else shot_table(shots).rstrip())


@train.command("prior", epilog="Example: station train prior full-1 full-2 --out prior.npz")
def train_prior(
    takes: Annotated[list[Path], typer.Argument(help='Takes of shots = "all", or such folders.')],
    out: Annotated[Path, typer.Option(help="A new file.")] = Path("prior.npz"),
    no_align: NoAlign = False,
    as_json: AsJson = False,
) -> None:
    """Learn your own lens from fully captured stacks, for every method."""
    from capture_station.processing.stack import training

    with progress_bar() as progress:
        report = training.train(takes, out, not no_align, progress)
    if as_json:
        return say_json({"prior": out, **asdict(report)})
    say(
        f"Held-out pixels, from {report.shots} chosen shots: {report.held_out_psnr_db:.1f} dB PSNR "
        f"(a spline gets {report.spline_psnr_db:.1f} dB)."
    )
    say(f"Energy kept by {report.clusters} clusters, with this many dimensions around each:")
    for dimensions, share in enumerate(report.energy_by_dimension):
        say(f"{dimensions:4} {share:7.1%}")
    return say(f"Wrote {out}. Give it as --prior to `design shots` and `reconstruct stack`.")
