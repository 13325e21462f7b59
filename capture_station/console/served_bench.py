"""The bench that the console serves, which follows its daemon's restarts."""

from contextlib import suppress
from pathlib import Path

from capture_station.client import Client
from capture_station.config.bench import Bench, load_bench
from capture_station.console.library import Library
from capture_station.errors import NoDaemon, StationError


class ServedBench:
    """Call it for the bench file as the present daemon read it."""

    def __init__(self, file: Path, client: Client) -> None:
        self._file, self._client = file, client
        self._bench = load_bench(file)
        self._instance: str | None = None
        self.library = Library(self._bench.data_folder)
        self.edition = 0
        """Counts the changes, so that a page knows when to load anew."""

    def __call__(self) -> Bench:
        return self._bench

    def follow(self, instance: str) -> None:
        """Read the file again if this is another daemon than before."""
        if instance != self._instance:
            self._instance = instance
            with suppress(StationError):  # it has changed again since, which the daemon says
                if (bench := load_bench(self._file)) != self._bench:
                    self._bench, self.library.root = bench, bench.data_folder
                    self.edition += 1

    def start_daemon(self) -> None:
        self._client.start_daemon(keeps_queue=True)
        self.follow(self._client.status()["instance"])

    def restart_daemon(self) -> None:
        load_bench(self._file)  # a mistake in it must not cost the daemon that runs
        with suppress(NoDaemon):
            self._client.request("shutdown")
        self.start_daemon()
