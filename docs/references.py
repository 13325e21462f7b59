"""Writes the references of the command line and of the API from the code.

python -m docs.references
"""

import inspect
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import typer.main
from pydantic import BaseModel

from capture_station import api
from capture_station.cli import commands

_GENERATED = "Generated from the code by `python -m docs.references`."


def command_line() -> str:
    head = [
        "# Command line",
        f"{_GENERATED} Every command takes `-h`, and `station --install-completion` sets up your "
        "shell. [Scripting](scripting.md) lists the exit codes.",
    ]
    return "\n\n".join([*head, *_commands(typer.main.get_command(commands()), "station")]) + "\n"


def _commands(command: Any, words: str) -> Iterator[str]:
    children = getattr(command, "commands", {})
    if words != "station" and (not children or command.invoke_without_command):
        given = [p for p in command.params if not getattr(p, "hidden", False)]
        arguments = "".join(f" {_spelling(p)}" for p in given if p.param_type_name == "argument")
        yield f"## {words}{arguments}"
        yield inspect.cleandoc(command.help or "")
        if rows := [f"| `{_spelling(p)}` | {_meaning(p)} |" for p in given]:
            yield "\n".join(["| | |", "|---|---|", *rows])
        if command.epilog:
            yield f"Example: `{command.epilog.removeprefix('Example: ')}`"
    for name, child in sorted(children.items()):
        yield from _commands(child, f"{words} {name}")


def _spelling(parameter: Any) -> str:
    value = parameter.metavar or parameter.name.upper()
    if parameter.param_type_name == "argument":
        return value if parameter.required else f"[{value}]"
    names = ", ".join([*parameter.opts, *parameter.secondary_opts])
    return names if parameter.is_flag else f"{names} {value}"


def _meaning(parameter: Any) -> str:
    text = (parameter.help or "").replace("|", "\\|").replace("\\[", "[")
    if parameter.param_type_name == "option" and parameter.required:
        return f"{text} Required.".strip()
    shown = parameter.default not in (None, "") and not getattr(parameter, "is_flag", False)
    return f"{text} Default: {parameter.default}.".strip() if shown else text


def python_api() -> str:
    parts = [
        "# Python API",
        f"{_GENERATED} These are the names in `capture_station.api`. [Scripting](scripting.md) "
        "shows them in use.",
    ]
    for name in sorted(api.__all__, key=lambda name: (name[0].isupper(), name)):
        value = getattr(api, name)
        parts.append(f"## {name}")
        parts += _class(value) if inspect.isclass(value) else _function(name, value)
    return "\n\n".join(filter(None, parts)) + "\n"


def _function(name: str, function: Any) -> list[str]:
    if not inspect.isfunction(function):
        return ["A `dict` of JSON values."]
    return [f"`{name}{_signature(function)}`", inspect.getdoc(function) or ""]


def _class(kind: type) -> list[str]:
    ours = [base for base in kind.__mro__ if base.__module__.startswith("capture_station")]
    if not ours:
        return ["A `dict` of JSON values."]
    doc = vars(kind).get("__doc__") or ""
    parts = ["" if doc.startswith(f"{kind.__name__}(") else inspect.cleandoc(doc)]
    fields = [name for base in ours[::-1] for name in inspect.get_annotations(base)]
    if issubclass(kind, BaseModel):
        fields = list(kind.model_fields)
    if public := [f"`{name}`" for name in dict.fromkeys(fields) if name[0] != "_"]:
        parts.append(f"Fields: {', '.join(public)}.")
    members = {name: value for base in ours[::-1] for name, value in vars(base).items()}
    rows = []
    for name, member in sorted(members.items()):
        if name[0] == "_" or name.startswith("model_"):
            continue
        if isinstance(member, property | cached_property):
            rows.append(f"| `{name}` | {_one_line(member)} |")
        elif inspect.isfunction(member):
            rows.append(f"| `{name}{_signature(member)}` | {_one_line(member)} |")
    return [*parts, "\n".join(["| | |", "|---|---|", *rows]) if rows else ""]


def _signature(function: Any) -> str:
    """Without annotations, whose spelling differs between versions of Python and NumPy."""
    kept = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    bare = inspect.Signature([p.replace(annotation=p.empty) for p in kept])
    return re.sub(r"<function (\S+) at \w+>|\w+Path\((.*?)\)", r"\1\2", str(bare))


def _one_line(member: Any) -> str:
    return " ".join((member.__doc__ or "").split()).replace("|", "\\|")


PAGES = {"command-line.md": command_line, "api.md": python_api}

if __name__ == "__main__":
    for page, write in PAGES.items():
        Path(__file__).with_name(page).write_text(write(), encoding="utf-8")
