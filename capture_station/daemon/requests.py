"""From a request's bytes to its reply's. Nothing that a client sends can end the daemon."""

import inspect
import time
from collections import OrderedDict
from concurrent.futures import Future
from typing import Any, NamedTuple

from pydantic import BaseModel, create_model

from capture_station.acquisition.failures import as_station_error
from capture_station.client.connection import Reply
from capture_station.client.protocol import VERSION, RequestMessage, decode_request, encode, id_of
from capture_station.config.validation import Table, nearest, validate
from capture_station.daemon.methods import Methods, Station
from capture_station.errors import InputError, NoDaemon, StationError

REMEMBERED_REQUESTS = 10_000
REMEMBERED_PICTURES = 4
_HARMLESS = {"status", "events", "jobs", "job", "takes", "files", "read", "watch"}
"""Safe to repeat, so their replies are not remembered."""


def _parameters(name: str) -> type[BaseModel]:
    _, *parameters = inspect.signature(getattr(Methods, name)).parameters.values()
    fields: dict[str, Any] = {
        p.name: (p.annotation, ... if p.default is p.empty else p.default) for p in parameters
    }
    return create_model(name, __base__=Table, **fields)


PARAMETERS = {name: _parameters(name) for name in vars(Methods) if not name.startswith("_")}


class _Key(NamedTuple):
    """What a retry has in common with its first copy."""

    remote: bool
    client: str
    method: str
    id: str


class Pending(NamedTuple):
    id: str | None
    method: str
    outcome: Future[Any]


class Dispatcher:
    def __init__(self, station: Station) -> None:
        self._station = station
        self._acted_on: OrderedDict[_Key, Future[Any]] = OrderedDict()
        self._pictures: list[_Key] = []

    def accept(self, parts: list[bytes], remote: bool) -> Pending:
        try:
            request = decode_request(parts)
        except StationError as error:
            return Pending(id_of(parts), "", _failed(error))
        key = _Key(remote, request.client, request.method, request.id)
        if (outcome := self._acted_on.get(key)) is None:
            outcome = self._act(request, remote, parts[1:])
            if request.method in PARAMETERS.keys() - _HARMLESS:
                self._remember(key, outcome)
        return Pending(request.id, request.method, outcome)

    def _act(self, request: RequestMessage, remote: bool, parts: list[bytes]) -> Future[Any]:
        try:
            self._check(request)
            params = validate(PARAMETERS[request.method], request.params, request.method)
            methods = Methods(self._station, request.client, remote, parts)
            result = getattr(methods, request.method)(**dict(params))
        except Exception as error:
            return _failed(as_station_error(error))
        if isinstance(result, Future):
            return result
        done: Future[Any] = Future()
        done.set_result(result)
        return done

    def _check(self, request: RequestMessage) -> None:
        if request.method not in PARAMETERS:
            known = list(PARAMETERS)
            raise InputError(f"Unknown method {request.method!r}. {nearest(request.method, known)}")
        if request.deadline and time.time() > request.deadline:
            raise NoDaemon("The request arrived after its deadline, and was not carried out.")
        restarted = request.sent_to not in (None, self._station.publisher.instance)
        if restarted and request.method not in _HARMLESS:
            raise NoDaemon(
                "The daemon restarted meanwhile, so the request may have been carried out. "
                "Look at `station queue list` before you repeat it."
            )

    def _remember(self, key: _Key, outcome: Future[Any]) -> None:
        self._acted_on[key] = outcome
        if len(self._acted_on) > REMEMBERED_REQUESTS:
            self._acted_on.popitem(last=False)
        if key.method == "snap":
            self._pictures.append(key)
            if len(self._pictures) > REMEMBERED_PICTURES:
                gone = InputError("That snap was taken earlier, and its picture is no longer kept.")
                self._acted_on[self._pictures.pop(0)] = _failed(gone)

    def reply(self, pending: Pending) -> list[bytes]:
        """The message parts for a request whose outcome is done."""
        instance = self._station.publisher.instance
        stamp = {"v": VERSION, "id": pending.id, "instance": instance, "time": time.time()}
        try:
            result = pending.outcome.result()
            result, parts = result if isinstance(result, Reply) else (result, [])
            return [encode({**stamp, "result": result}), *parts]
        except Exception as cause:
            error = as_station_error(cause)
            return [encode({**stamp, "error": error.to_wire()})]


def _failed(error: StationError) -> Future[Any]:
    outcome: Future[Any] = Future()
    outcome.set_exception(error)
    return outcome
