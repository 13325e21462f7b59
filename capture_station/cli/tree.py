"""The tree of commands. Each module beside this one hangs its own commands on it."""

import typer


def group(name: str, summary: str) -> typer.Typer:
    commands = typer.Typer(help=summary, no_args_is_help=True)
    app.add_typer(commands, name=name)
    return commands


app = typer.Typer(
    help="Capture and reconstruct focus-aperture stacks and light-field video.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
reconstruct = group("reconstruct", "Make a result from a take or a plain folder.")
export = group("export", "Write pictures, depth or video from a result.")
design = group("design", "Choose shots or aperture codes.")
train = group("train", "Learn a prior or a dictionary.")
