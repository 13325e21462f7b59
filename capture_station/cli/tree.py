"""The tree of commands. Each module beside this one hangs its own commands on it."""

from typing import Annotated

import typer

from capture_station import __version__


def group(name: str, summary: str) -> typer.Typer:
    commands = typer.Typer(help=summary, no_args_is_help=True)
    app.add_typer(commands, name=name)
    return commands


app = typer.Typer(
    help="Capture and reconstruct focus-aperture stacks and light-field video.",
    no_args_is_help=True,
    context_settings={"help_option_names": ["-h", "--help"]},
    pretty_exceptions_enable=False,
)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"station {__version__}")
        raise typer.Exit


@app.callback()
def _before_any_command(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


reconstruct = group("reconstruct", "Make a result from a take or a plain folder.")
export = group("export", "Write pictures, depth or video from a result.")
design = group("design", "Choose shots or aperture codes.")
train = group("train", "Learn a prior or a dictionary.")
