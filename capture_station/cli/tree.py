"""The tree of commands. Each module beside this one hangs its own commands on it."""

import typer


def _group(name: str, summary: str) -> typer.Typer:
    group = typer.Typer(help=summary, no_args_is_help=True)
    app.add_typer(group, name=name)
    return group


app = typer.Typer(
    help="Capture and reconstruct focus-aperture stacks and light-field video.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
reconstruct = _group("reconstruct", "Make a result from a take or a plain folder.")
export = _group("export", "Write pictures, depth or video from a result.")
design = _group("design", "Choose shots or aperture codes.")
train = _group("train", "Learn a prior or a dictionary.")
