"""`keys add`, `list` and `remove`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from capture_station.cli.options import BENCH_FILE, Config
from capture_station.cli.output import AsJson, say, say_json
from capture_station.cli.tree import group

if TYPE_CHECKING:
    from capture_station.daemon.keys import Keys

keys = group("keys", "Choose who may reach the daemon over a network.")
Name = Annotated[str, typer.Argument(help="What you call that client.")]


def _keys(config: Path) -> "Keys":
    from capture_station.config.bench import load_bench
    from capture_station.daemon.keys import Keys

    return Keys.of(load_bench(config))


@keys.command(epilog="Example: station keys add laptop")
def add(
    name: Name,
    out: Annotated[Path | None, typer.Option(help="The key file; NAME.key by default.")] = None,
    host: Annotated[str | None, typer.Option(help="This machine, as the client names it.")] = None,
    config: Config = BENCH_FILE,
) -> None:
    """Admit a client, making the daemon's own keys first if need be."""
    out = out or Path(f"{name}.key")
    _keys(config).add(name, out, host)
    say(f"Move {out} to that machine, keep it secret, and pass it there as --remote.")


@keys.command("list", epilog="Example: station keys list")
def list_keys(config: Config = BENCH_FILE, as_json: AsJson = False) -> None:
    """Show the admitted clients."""
    names = _keys(config).names()
    say_json(names) if as_json else say("\n".join(names) or "No client has a key.")


@keys.command(epilog="Example: station keys remove laptop")
def remove(name: Name, config: Config = BENCH_FILE) -> None:
    """Refuse a client's future connections."""
    _keys(config).remove(name)
    say(f"Removed {name}. Restart the daemon to end a connection that it still has.")
