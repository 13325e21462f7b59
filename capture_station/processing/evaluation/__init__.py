"""Scoring methods where the right answer is known."""

import re
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from capture_station.errors import InputError, as_station_errors
from capture_station.processing.evaluation.scores import Evaluation, MethodScore
from capture_station.processing.evaluation.true_views import holds_views
from capture_station.storage.files import staging
from capture_station.storage.take import Take
from station_reconstruction.common import Progress, silent
from station_reconstruction.lightfield.methods import METHODS as LIGHT_FIELD_METHODS
from station_reconstruction.registry import Registry
from station_reconstruction.stack.methods import METHODS as STACK_METHODS

__all__ = ["Evaluation", "MethodScore", "evaluate", "method_names"]

_OF_STACKS, _OF_LIGHT_FIELDS = ("align", "prior"), ("codes", "noise", "pan")


def evaluate(
    source: Take | Path | str | np.ndarray,
    out: Path | str | None = None,
    *,
    methods: Sequence[Any] | Any = None,
    count: int | None = None,
    progress: Progress = silent,
    **options: Any,
) -> Evaluation:
    """Score methods, given by name or as objects, on a full stack or on a light field's true views.

    Each is given `count` of the stack's shots, with the options `align` and `prior`; or `count`
    frames that are filmed from the views, with the options `codes`, `noise` and `pan`. Other
    options go to the methods that declare them. Without `out`, no file is kept.
    """
    place = source if isinstance(source, np.ndarray) else Path(getattr(source, "path", source))  # type: ignore[arg-type]
    registry, names = _registry(place), method_names(place, methods)
    given = {name: value for name, value in options.items() if value is not None}
    is_stack = registry is STACK_METHODS
    ours = {
        name: given.pop(name)
        for name in (_OF_STACKS if is_stack else _OF_LIGHT_FIELDS)
        if name in given
    }
    with as_station_errors(), ExitStack() as scope:
        theirs = _shared_out(registry, names, given)
        if out is None:
            folder = Path(scope.enter_context(tempfile.TemporaryDirectory()))
        else:
            folder = scope.enter_context(staging(Path(out)))
        trial: Any
        if is_stack:
            from capture_station.processing.evaluation.stack import StackTrial

            trial = StackTrial(place, progress, count, **ours)  # type: ignore[arg-type]
        else:
            from capture_station.processing.evaluation.lightfield import LightFieldTrial

            trial = LightFieldTrial(place, folder, progress, count, **ours)
        scores = []
        for name in names:
            own = folder / re.sub(r"[^\w.-]+", "_", name) if len(names) > 1 else folder
            own.mkdir(exist_ok=True)
            scores.append(trial.score(name, own, **theirs[name]))
        evaluation = Evaluation(scores, None if out is None else Path(out), trial.notes)
        if len(names) > 1:
            (folder / "methods.csv").write_text(evaluation.table(), encoding="utf-8")
    return evaluation


def method_names(source: Path | np.ndarray, methods: Sequence[Any] | Any) -> list[str]:
    """Of the methods that `evaluate` would score. By default there is the default method."""
    registry, listed = (
        _registry(source),
        methods if isinstance(methods, list | tuple) else [methods],
    )
    with as_station_errors():
        names = [registry.name_of(method) for method in listed or [None]]
    if len(set(names)) < len(names):
        raise InputError(
            f"Two of the methods have one name: {', '.join(names)}. Name each once; an object goes "
            "by its __name__."
        )
    return names


def _registry(source: Path | np.ndarray) -> Registry[Any]:
    has_views = isinstance(source, np.ndarray) or holds_views(source)
    return LIGHT_FIELD_METHODS if has_views else STACK_METHODS


def _shared_out(
    registry: Registry[Any], names: list[str], options: dict[str, Any]
) -> dict[str, dict[str, Any]]:
    """Each method's own options."""
    declared = {name: {o.name for o in registry.load(name).TRAITS.options} for name in names}
    for option in options.keys() - set().union(*declared.values()):
        raise InputError(
            f"The option {option} applies neither to a {registry.kind} evaluation nor to "
            f"{', '.join(names)}. Leave it out."
        )
    return {name: {o: options[o] for o in options.keys() & declared[name]} for name in names}
