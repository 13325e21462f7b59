"""How commands talk: results on standard output, progress and remarks on standard error."""

import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Annotated

import typer

AsJson = Annotated[bool, typer.Option("--json", help="Print the report as JSON.")]


def _printable(text: str) -> str:
    """Users' names and notes must not reach the terminal as control sequences."""
    return "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in text)


def say(text: str) -> None:
    print(_printable(text), flush=True)


def remark(text: str) -> None:
    print(_printable(text), file=sys.stderr, flush=True)


def say_json(report: object) -> None:
    print(json.dumps(report, indent=2, default=str))


@contextmanager
def progress_bar() -> Iterator[Callable[[str, int, int], None]]:
    """A callback (stage, done, total) that draws one bar for each stage on a terminal."""
    if not sys.stderr.isatty():
        yield lambda *_: None
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress, TaskID

    stages: dict[str, TaskID] = {}
    with Progress(console=Console(stderr=True)) as bars:

        def advance(stage: str, done: int, total: int) -> None:
            if stage not in stages:
                stages[stage] = bars.add_task(escape(stage))
            bars.update(stages[stage], completed=done, total=total)

        yield advance
