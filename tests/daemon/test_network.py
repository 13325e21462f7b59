import socket
import stat
from contextlib import closing

import pytest
import zmq

from capture_station.client import connect_remote
from capture_station.client.address import Endpoint, Home
from capture_station.client.protocol import encode
from capture_station.config.bench import load_bench
from capture_station.daemon.keys import Keys, new_pair
from capture_station.daemon.listeners import open_listeners
from capture_station.errors import Denied, InputError
from capture_station.storage.take import Take
from tests.benches import FEW_SHOTS, served, write_bench

STATUS = encode({"v": 1, "id": "1", "method": "status"})


def two_free_ports():
    while True:
        with socket.create_server(("127.0.0.1", 0)) as first, socket.socket() as second:
            port = first.getsockname()[1]
            try:
                second.bind(("127.0.0.1", port + 1))
            except OSError:
                continue
            return port


@pytest.fixture(scope="module")
def bench(tmp_path_factory, station):
    folder = tmp_path_factory.mktemp("bench")
    path = write_bench(folder, {"network": {"listen": f"tcp://127.0.0.1:{two_free_ports()}"}})
    station("keys", "add", "laptop", cwd=folder)
    with served(path):
        yield path


@pytest.fixture
def client(bench):
    with connect_remote(bench.with_name("laptop.key")) as client:
        yield client


def test_a_listed_client_captures_and_fetches(bench, client, tmp_path):
    job = client.capture(FEW_SHOTS, "mine")
    assert job.out == bench.parent / "data" / "mine"
    assert "mine" in client.request("takes").result
    client.fetch("mine", tmp_path / "copy")
    copy = Take(tmp_path / "copy")
    assert copy.complete and not list(copy.damage())
    for secret in ("laptop.key", "keys/server.secret"):
        assert stat.S_IMODE((bench.parent / secret).stat().st_mode) == 0o600


def test_a_remote_client_stays_within_the_data_folder(bench, client, tmp_path):
    (bench.parent / "data").mkdir(exist_ok=True)
    (bench.parent / "data" / "link").symlink_to(bench.parent)
    attempts = [
        lambda: client.submit(FEW_SHOTS, tmp_path / "take"),
        lambda: client.submit(FEW_SHOTS, "link/take"),
        lambda: client.submit_resume("../take"),
        lambda: client.request("read", file="../keys/server.secret"),
        lambda: client.request("read", file="link/station.toml"),
        lambda: client.request("files", folder=".."),
    ]
    for attempt in attempts:
        with pytest.raises(Denied):
            attempt()
    with client.hold() as hold, pytest.raises(Denied):
        hold.snap(take="../snaps")


@pytest.mark.parametrize("keys", ["none", "unlisted", "removed"])
def test_a_client_without_a_listed_key_gets_nothing_from_any_socket(bench, client, keys, tmp_path):
    listed = Keys.of(load_bench(bench))
    listed.add("guest", tmp_path / "guest.key", None)
    listed.remove("guest")
    known = Endpoint.model_validate_json((tmp_path / "guest.key").read_text())
    public, secret = new_pair()
    changes = {
        "none": {"server_key": None},
        "unlisted": {"public_key": public, "secret_key": secret},
        "removed": {},
    }
    stranger = known.model_copy(update=changes[keys])
    with closing(stranger.connect(zmq.SUB)) as hears, closing(stranger.connect(zmq.DEALER)) as asks:
        hears.subscribe(b"")
        asks.send(STATUS, zmq.NOBLOCK)
        with closing(client.frames("still_camera", timeout_s=60)) as frames:
            next(frames), next(frames)
        client.capture(FEW_SHOTS | {"shots": [{"focus": 0}]})
        assert not hears.poll(100) and not asks.poll(100)


@pytest.mark.parametrize(("keys", "reason"), [("keys", "keys add"), ("data/keys", "data folder")])
def test_listening_needs_keys_that_clients_cannot_read(tmp_path, keys, reason):
    network = {"listen": "tcp://127.0.0.1:1", "keys": keys}
    with pytest.raises(InputError, match=reason):
        Keys.of(load_bench(write_bench(tmp_path, {"network": network}))).server_pair()


def test_without_ipc_loopback_takes_the_owners_key(tmp_path, monkeypatch):
    monkeypatch.setattr(zmq, "has", lambda capability: capability != "ipc")
    home = Home(tmp_path / "station.toml")
    with home.lock(0), open_listeners(home, None) as (listener,):
        owner, (public, secret) = home.endpoint(), new_pair()
        other = owner.model_copy(update={"public_key": public, "secret_key": secret})
        assert owner.requests.startswith("tcp://127.0.0.1:")
        with (
            closing(other.connect(zmq.DEALER)) as theirs,
            closing(owner.connect(zmq.DEALER)) as ours,
        ):
            theirs.send(b"theirs", zmq.NOBLOCK)
            ours.send(b"ours")
            assert (
                listener.requests.poll(60_000) and listener.requests.recv_multipart()[1] == b"ours"
            )
            assert not listener.requests.poll(300)
