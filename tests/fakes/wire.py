"""Lets the stand-in for PySpin, inside a daemon, film with the test's own simulated camera."""

import threading
from contextlib import contextmanager, suppress
from functools import partial
from multiprocessing.connection import Client, Listener


class Remote:
    def __init__(self, address):
        self._link = Client(address)

    def __getattr__(self, method):
        return partial(self._call, method)

    def _call(self, method, *arguments):
        self._link.send((method, arguments))
        return self._link.recv()


@contextmanager
def served(camera):
    """The address at which one `Remote` after another can reach the camera."""
    ending = threading.Event()

    def serve(listener):
        while not ending.is_set():
            with listener.accept() as link, suppress(EOFError, OSError):
                while True:
                    method, arguments = link.recv()
                    link.send(getattr(camera, method)(*arguments))

    with Listener() as listener:
        thread = threading.Thread(target=serve, args=[listener], daemon=True)
        thread.start()
        try:
            yield listener.address
        finally:
            ending.set()
            Client(listener.address).close()
            thread.join(30)
