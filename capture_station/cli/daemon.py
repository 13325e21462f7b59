"""Starting the daemon, and steering it."""

import time
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import typer

from capture_station.cli.options import BENCH_FILE, Config, Remote, client_for
from capture_station.cli.output import AsJson, say, say_json
from capture_station.cli.tree import app
from capture_station.errors import InputError, NoDaemon


@app.command(epilog="Example: station init bench")
def init(
    folder: Annotated[Path, typer.Argument(help="Where to write it.")] = Path(),
) -> None:
    """Write a commented station.toml for a simulated bench."""
    from capture_station.config.bench import example_bench

    path = folder / BENCH_FILE
    if path.exists():
        raise InputError(f"{path} exists. Edit it, or name another folder.")
    folder.mkdir(parents=True, exist_ok=True)
    path.write_text(example_bench(), encoding="utf-8")
    say(f"Wrote {path}. Its devices are simulated until you name real drivers.")


@app.command(epilog="Example: station serve --config station.toml")
def serve(config: Config = BENCH_FILE) -> None:
    """Own the devices and run the queue, until Ctrl-C."""
    from capture_station.client.address import Home
    from capture_station.config.bench import load_bench
    from capture_station.daemon import server

    bench = load_bench(config)

    def announce() -> None:
        say(f"Serving the {'SIMULATED ' * bench.simulated}bench {bench.path}")
        if bench.network:
            say(f"Clients with a listed key can connect to {bench.network.listen}")
        say(f"Log: {Home(bench.path).log_file}")

    server.serve(bench, announce)


@app.command(epilog="Example: station status --json")
def status(config: Config = BENCH_FILE, remote: Remote = None, as_json: AsJson = False) -> None:
    """Show what the daemon is doing. Fails if none runs."""
    with client_for(config, remote) as client:
        report = client.status()
    say_json(report) if as_json else _say_status(report)


def _say_status(report: dict[str, Any]) -> None:
    say(f"{'SIMULATED bench' if report['simulated'] else 'Bench'} {report['bench']}")
    say(f"State: {report['state']}, {report['queued']} queued")
    if job := report["job"]:
        say(f"Job {job['id']}: {job['frames']} of {job['planned']} frames in {job['out']}")
        if job["unusable"]:
            say(f"Frames that cannot be used: {job['unusable']}")
    if report["waiting_until"]:
        say(f"Next take: {time.ctime(report['waiting_until'])}")
    for role, device in report["devices"].items():
        name = device["identity"]["model"] if device["identity"] else device["driver"]
        say(f"{role}: {device['state']} ({name}) {device['problem'] or ''}".rstrip())


@app.command(epilog="Example: station pause")
def pause(config: Config = BENCH_FILE, remote: Remote = None) -> None:
    """Hold the running plan after its current frame. `station resume` goes on."""
    with client_for(config, remote) as client:
        client.pause()
        while (state := client.status()["state"]) == "pausing":
            time.sleep(0.1)
    say("Paused." if state == "paused" else f"The bench is now {state}.")


@app.command(epilog="Example: station abort")
def abort(config: Config = BENCH_FILE, remote: Remote = None) -> None:
    """Stop the running plan, keeping its take, or end a script's hold."""
    with client_for(config, remote) as client:
        job = client.abort()
        with suppress(NoDaemon):  # a private daemon ends with its job
            while client.status()["state"] == "aborting":
                time.sleep(0.1)
    say(f"Aborted the job for {job.out}" if job else "Ended the hold or the check.")


@app.command(epilog="Example: station fetch take --out copy --remote laptop.key")
def fetch(
    folder: Annotated[str, typer.Argument(help="A take or result in the bench's data folder.")],
    out: Annotated[Path, typer.Option(help="A new or empty folder here.")],
    config: Config = BENCH_FILE,
    remote: Remote = None,
) -> None:
    """Copy a take or a result through the daemon, from another machine with --remote."""
    with client_for(config, remote) as client:
        client.fetch(folder, out)
    say(f"Copied to {out}")
