"""The daemon's sockets: a pair for its owner on this machine, and perhaps one for a network."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

import zmq
from zmq.auth.thread import ThreadAuthenticator

from capture_station.client.address import Endpoint, Home
from capture_station.client.protocol import MAX_PART_BYTES
from capture_station.daemon.keys import Keys, new_pair, write_secret
from capture_station.errors import InputError
from capture_station.storage.files import replacing

_UNREAD_MESSAGES = 32
"""For each peer. A slow subscriber misses the rest, and asks for the events by number."""


@dataclass(frozen=True)
class Listener:
    requests: zmq.Socket
    events: zmq.Socket
    remote: bool


@dataclass(frozen=True)
class _AllowList:
    admits: Callable[[bytes], bool]

    def callback(self, domain: str, key: bytes) -> bool:
        return self.admits(key)


class _Binder:
    def __init__(self, stack: ExitStack) -> None:
        self._stack = stack
        self._context = stack.enter_context(zmq.Context())
        self._authenticator: ThreadAuthenticator | None = None

    def admit(self, domain: str, admits: Callable[[bytes], bool]) -> None:
        if self._authenticator is None:
            self._authenticator = ThreadAuthenticator(self._context)
            self._authenticator.start()
            self._stack.callback(self._authenticator.stop)
        self._authenticator.configure_curve_callback(domain, _AllowList(admits))

    def listener(self, addresses: tuple[str, str], domain: str, secret_key: str | None) -> Listener:
        kinds = zmq.ROUTER, zmq.PUB
        requests, events = (self._stack.enter_context(self._context.socket(k)) for k in kinds)
        requests.router_mandatory = True  # so that sending tells us when a holder is gone
        for socket, address in zip((requests, events), addresses, strict=True):
            socket.linger, socket.maxmsgsize = 200, MAX_PART_BYTES
            socket.sndhwm = socket.rcvhwm = _UNREAD_MESSAGES
            if secret_key:
                socket.curve_server, socket.curve_secretkey = True, secret_key.encode()
                socket.zap_domain = domain.encode()
                # A vanished machine closes no connection.
                socket.tcp_keepalive, socket.tcp_keepalive_idle = 1, 10
                socket.tcp_maxrt = 30_000
            try:
                socket.bind(address)
            except zmq.ZMQError as error:
                raise InputError(
                    f"Cannot listen on {address}: {zmq.strerror(error.errno or 0)}. "
                    "Choose another address under [network]."
                ) from None
        return Listener(requests, events, remote=domain == "network")


def _local_listener(binder: _Binder, home: Home) -> tuple[Listener, Endpoint]:
    if zmq.has("ipc"):
        requests, events = (f"ipc://{home.runtime(suffix)}" for suffix in (".req", ".pub"))
        listener = binder.listener((requests, events), "local", None)
        return listener, Endpoint(requests=requests, events=events)
    # Any user can reach loopback, so it takes keys that only the owner can read.
    (server_key, server_secret), (public, secret) = new_pair(), new_pair()
    binder.admit("local", lambda key: key == public.encode())
    listener = binder.listener(("tcp://127.0.0.1:*",) * 2, "local", server_secret)
    return listener, Endpoint(
        requests=listener.requests.getsockopt_string(zmq.LAST_ENDPOINT),
        events=listener.events.getsockopt_string(zmq.LAST_ENDPOINT),
        server_key=server_key,
        public_key=public,
        secret_key=secret,
    )


@contextmanager
def open_listeners(home: Home, network: Keys | None) -> Iterator[list[Listener]]:
    """The caller holds the bench's lock, so whatever it finds here is a dead daemon's."""
    with ExitStack() as stack:
        for suffix in (".json", ".req", ".pub"):
            home.runtime(suffix).unlink(missing_ok=True)
            stack.callback(home.runtime(suffix).unlink, missing_ok=True)
        binder = _Binder(stack)
        local, endpoint = _local_listener(binder, home)
        listeners = [local]
        if network:
            _, secret = network.server_pair()
            binder.admit("network", network.admits)
            listeners.append(binder.listener(network.addresses(), "network", secret))
        with replacing(home.runtime(".json")) as unfinished:
            write_secret(unfinished, endpoint.model_dump_json())
        yield listeners
