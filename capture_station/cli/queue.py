"""`queue add`, `list` and `cancel`."""

from typing import Annotated

import typer

from capture_station.cli.capture import Out, PlanFile
from capture_station.cli.options import BENCH_FILE, Config, Remote, client_for
from capture_station.cli.output import AsJson, say, say_json
from capture_station.cli.tree import group

queue = group("queue", "Line up plans for a running daemon. The queue survives a restart.")


@queue.command(epilog="Example: station queue add night.toml")
def add(
    plan_file: PlanFile,
    out: Out = None,
    config: Config = BENCH_FILE,
    remote: Remote = None,
    as_json: AsJson = False,
) -> None:
    """Queue a plan and return at once."""
    with client_for(config, remote) as client:
        job = client.submit(plan_file, out)
    say_json(job.model_dump(mode="json")) if as_json else say(f"Queued {job.id} for {job.out}")


@queue.command("list", epilog="Example: station queue list")
def list_jobs(config: Config = BENCH_FILE, remote: Remote = None, as_json: AsJson = False) -> None:
    """Show the waiting, running and lately ended jobs."""
    with client_for(config, remote) as client:
        jobs = client.jobs()
    if as_json:
        say_json([job.model_dump(mode="json") for job in jobs])
        return
    for job in jobs:
        frames = f"{job.frames}/{job.planned}" if job.planned else ""
        state = "paused" if job.paused else job.state
        unusable = f"  ({job.unusable} unusable)" * bool(job.unusable)
        say(f"{job.id}  {state:14}  {job.plan.kind:10}  {frames:>11}  {job.out}{unusable}")
        if job.state == "failed" and job.error:
            say(f"          {job.error['message']}")
    if not jobs:
        say("The queue is empty.")


@queue.command(epilog="Example: station queue cancel 784a71ca")
def cancel(
    job: Annotated[str, typer.Argument(help="Its id, from `station queue list`.")],
    config: Config = BENCH_FILE,
    remote: Remote = None,
) -> None:
    """Take a job off the queue, aborting it if it runs."""
    with client_for(config, remote) as client:
        state = client.cancel(job).state
    ended = state in ("finished", "failed", "aborted")
    say(f"{job} had already ended: it is {state}." if ended else f"Cancelled {job}.")
