"""CURVE keys for a daemon on a network: its own pair, and the list of clients that it admits."""

import json
import os
import re
import socket
from dataclasses import dataclass
from pathlib import Path

import zmq

from capture_station.client.address import Endpoint
from capture_station.config.bench import Bench
from capture_station.errors import InputError


def write_secret(path: Path, text: str) -> None:
    """A new file that only its owner can read."""
    with open(path, "x", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(text)


def new_pair() -> tuple[str, str]:
    public, secret = zmq.curve_keypair()
    return public.decode(), secret.decode()


@dataclass(frozen=True)
class Keys:
    folder: Path
    listen: str

    @classmethod
    def of(cls, bench: Bench) -> "Keys":
        if bench.network is None:
            raise InputError(
                f"{bench.path} does not listen on a network. Add a [network] table with "
                'listen = "tcp://0.0.0.0:5555".'
            )
        folder = bench.locate(bench.network.keys)
        if folder.is_relative_to(bench.data_folder):
            raise InputError(f"{folder} is in the data folder, which clients can read. Move it.")
        return cls(folder, bench.network.listen)

    def addresses(self, host: str | None = None) -> tuple[str, str]:
        """For requests and for events."""
        own, _, port = self.listen.removeprefix("tcp://").rpartition(":")
        return f"tcp://{host or own}:{port}", f"tcp://{host or own}:{int(port) + 1}"

    def server_pair(self) -> tuple[str, str]:
        try:
            public, secret = json.loads((self.folder / "server.secret").read_bytes())
        except (FileNotFoundError, ValueError):
            raise InputError(
                f"Listening on a network needs keys, and {self.folder} has none. "
                "Make them with `station keys add NAME`."
            ) from None
        return public, secret

    def names(self) -> list[str]:
        return sorted(file.stem for file in self.folder.glob("*.allowed"))

    def admits(self, public_key: bytes) -> bool:
        return any(f.read_bytes().strip() == public_key for f in self.folder.glob("*.allowed"))

    def add(self, name: str, out: Path, host: str | None) -> None:
        """Admit a new client, and write the file that it connects with."""
        if name in self.names():
            raise InputError(f"{name} has a key. Choose another name, or remove that key first.")
        entry = self._entry(name)
        if out.exists():
            raise InputError(f"{out} exists. Name another file with --out.")
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not (self.folder / "server.secret").exists():
            write_secret(self.folder / "server.secret", json.dumps(new_pair()))
        everywhere = re.match(r"tcp://(\*|0\.0\.0\.0):", self.listen)
        requests, events = self.addresses(host or (socket.gethostname() if everywhere else None))
        public, secret = new_pair()
        endpoint = Endpoint(
            requests=requests,
            events=events,
            server_key=self.server_pair()[0],
            public_key=public,
            secret_key=secret,
        )
        write_secret(out, endpoint.model_dump_json(indent=1))
        entry.write_text(public)

    def remove(self, name: str) -> None:
        if name not in self.names():
            raise InputError(f"{name!r} has no key. `station keys list` shows who has.")
        self._entry(name).unlink()

    def _entry(self, name: str) -> Path:
        if not re.fullmatch(r"\w[\w-]{0,63}", name):
            raise InputError(f"{name!r} cannot name a client. Use letters, digits and hyphens.")
        return self.folder / f"{name}.allowed"
