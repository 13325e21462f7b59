"""Nodes as PySpin presents them: typed, bounded, and locked at the wrong moments."""

from dataclasses import dataclass


class SpinnakerException(Exception):
    """The code is only in the text, as it is in some versions."""

    def __init__(self, code, text):
        super().__init__(f"Spinnaker: {text} [{code}]")


def _now(value):
    return value() if callable(value) else value


@dataclass
class Entry:
    name: str
    number: int
    readable = True

    def GetSymbolic(self):
        return self.name

    def GetValue(self):
        return self.number


class Node:
    """Its kind is that of its first value. Limits, locks and availability may be functions."""

    def __init__(self, value, *, low=0, high=0, step=1, entries=(), locked=False, selector=None):
        self.kind = "enumeration" if entries else type(value).__name__
        self.low, self.high, self.step, self.entries = low, high, step, list(entries)
        self.locked, self.selector = locked, selector
        self.ignores_writes = False
        self.follows = None
        """A function that gives the value, where that depends on other nodes."""
        self.readable = self.available = True
        self.unit = ""
        self.first, self.held = value, {}
        self.check_link = lambda: None

    @property
    def value(self):
        held = self.held.get(self.selector and self.selector.value, self.first)
        return self.follows() if self.follows else held

    @value.setter
    def value(self, value):
        self.held[self.selector and self.selector.value] = value

    def GetValue(self):
        self.check_link()
        if not _now(self.available):
            raise SpinnakerException(-2006, "GenICam::AccessException")
        return self.value

    def GetUnit(self):
        return self.unit

    def GetMin(self):
        return _now(self.low)

    def GetMax(self):
        return _now(self.high)

    def GetInc(self):
        return self.step

    def SetValue(self, value):
        if type(value).__name__ != self.kind:
            raise TypeError(f"a {self.kind} node was given {value!r}")
        if self.kind != "bool" and not self.GetMin() <= value <= self.GetMax():
            raise SpinnakerException(-2002, "GenICam::OutOfRangeException")
        if self.kind == "int" and (value - self.GetMin()) % self.step:
            raise SpinnakerException(-2002, "GenICam::OutOfRangeException (increment)")
        self._write(round(value / self.step) * self.step if self.kind == "float" else value)

    def GetCurrentEntry(self):
        return self.GetEntryByName(self.GetValue())

    def GetEntryByName(self, name):
        return Entry(name, 100 + self.entries.index(name)) if name in self.entries else None

    def SetIntValue(self, number):
        self._write(self.entries[number - 100])

    def Execute(self):
        self.value()

    def _write(self, value):
        self.check_link()
        if _now(self.locked) or not _now(self.available):
            raise SpinnakerException(-2006, "GenICam::AccessException")
        if not self.ignores_writes:
            self.value = value


class NodeMap(dict):
    GetNode = dict.get


def _pointer(kind):
    def cast(node):
        if node is None or node.kind != kind:
            raise SpinnakerException(-2006, "GenICam::LogicalErrorException (NULL pointer)")
        return node

    return cast


FUNCTIONS = {
    "SpinnakerException": SpinnakerException,
    "IsAvailable": lambda node: node is not None and _now(node.available),
    "IsReadable": lambda node: node is not None and node.readable,
    "IsWritable": lambda node: node is not None and _now(node.available) and not _now(node.locked),
    "CEnumerationPtr": _pointer("enumeration"),
    "CIntegerPtr": _pointer("int"),
    "CFloatPtr": _pointer("float"),
    "CBooleanPtr": _pointer("bool"),
    "CStringPtr": _pointer("str"),
    "CCommandPtr": _pointer("method"),
}
