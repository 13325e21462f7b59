"""The owner's settings of a body, kept on disk so that even a killed run's changes are undone."""

import contextlib
import json
import logging
import re

import platformdirs

log = logging.getLogger(__name__)


class Originals:
    """Widget values by name, in the order in which they were first changed."""

    def __init__(self, model: str, serial: str) -> None:
        name = re.sub(r"\W+", "-", f"{model} {serial}")
        self._path = platformdirs.user_state_path("station") / "canon" / f"{name}.json"
        self.values: dict[str, str | int] = {}
        with contextlib.suppress(OSError, ValueError, TypeError):
            self.values = dict(json.loads(self._path.read_bytes()))

    def keep(self, name: str, value: str | int) -> None:
        """Call this before the change. Only a widget's first value is kept."""
        if name not in self.values:
            self.values[name] = value
            self._store()

    def drop(self, name: str) -> None:
        del self.values[name]
        self._store()

    def _store(self) -> None:
        try:
            if not self.values:
                self._path.unlink(missing_ok=True)
                return
            self._path.parent.mkdir(parents=True, exist_ok=True)
            temporary = self._path.with_suffix(".new")
            temporary.write_text(json.dumps(self.values), encoding="utf-8")
            temporary.replace(self._path)
        except OSError as error:
            log.warning("The camera's own settings would not survive a crash: %s", error)
