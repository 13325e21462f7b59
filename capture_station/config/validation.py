"""From a TOML file to a validated model, or to one message that lists every mistake."""

import difflib
import json
from collections.abc import Callable, Iterator, Mapping
from datetime import date, time, timedelta
from pathlib import Path, PurePath
from typing import Annotated, Any, TypeVar, get_args

import tomlkit
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    JsonValue,
    ValidationError,
    ValidationInfo,
    field_validator,
)
from pydantic_core import ErrorDetails
from tomlkit.exceptions import TOMLKitError

from capture_station.config.numbers import parse_f_number, parse_seconds
from capture_station.errors import InputError

MAX_FILE_BYTES = 1_000_000
Model = TypeVar("Model", bound=BaseModel)


class Table(BaseModel):
    """A TOML table. An unknown key is an error, since a typo would change the experiment."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @field_validator("*", mode="before")
    @classmethod
    def _true_is_no_number(cls, value: object, info: ValidationInfo) -> object:
        if hasattr(value, "dtype"):
            value = plain(value)
        wanted = cls.model_fields[info.field_name or ""].annotation
        if isinstance(value, bool) and wanted is not bool:
            raise ValueError("it is no switch, so give it a value")
        return value


def _written_as(parse: Callable[[str], float | None], example: str) -> BeforeValidator:
    def read(value: object) -> object:
        if isinstance(value, timedelta):
            return value.total_seconds()
        if isinstance(value, str) and (value := parse(value)) is None:
            raise ValueError(f"write a number such as {example}")
        return value

    return BeforeValidator(read)


FNumber = Annotated[float, _written_as(parse_f_number, '2.8 or "f/2.8"'), Field(ge=0.5, le=128)]
Duration = Annotated[float, _written_as(parse_seconds, '0.02, "20 ms" or "1/50"')]
Seconds = Annotated[Duration, Field(ge=1e-7, le=86_400)]
AnyCase = BeforeValidator(lambda word: word.strip().lower() if isinstance(word, str) else word)


def plain(value: Any) -> Any:
    """JSON values for NumPy's numbers and arrays, for dates and for paths, however nested."""
    if isinstance(value, Mapping):
        return {plain(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [plain(item) for item in value]
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, timedelta):
        return value.total_seconds()
    if hasattr(value, "dtype") and hasattr(value, "tolist"):
        unit = {"M": "datetime64[us]", "m": "timedelta64[us]"}.get(value.dtype.kind)
        return plain((value.astype(unit) if unit else value).tolist())
    return str(value) if isinstance(value, PurePath) else value


def _storable(metadata: Any) -> Any:
    try:
        json.dumps(metadata := plain(metadata), allow_nan=False, ensure_ascii=False).encode()
    except (TypeError, ValueError, RecursionError):
        raise ValueError("give only text, finite numbers, dates, lists and tables") from None
    return metadata


Metadata = Annotated[dict[str, JsonValue], BeforeValidator(_storable)]


def require_utf8(path: Path) -> Path:
    """Paths are stored and sent as text."""
    try:
        str(path).encode()
    except UnicodeEncodeError:
        raise InputError(f"{path} has a name that is not UTF-8. Rename that folder.") from None
    return path


def read_toml(path: Path) -> dict[str, Any]:
    """The file's tables, with keys in lower case, but for the user's own under `metadata`."""
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{path} is over 1 MB, so it is no bench or plan file. Check the path.")
    try:
        return _fold_keys(tomlkit.parse(path.read_text(encoding="utf-8-sig")).unwrap(), path)
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it with the encoding UTF-8.") from None
    except (TOMLKitError, RecursionError) as error:
        raise InputError(
            f'{path} is not valid TOML: {error}. Write key = value, text in "straight quotes", '
            "decimals with a point, paths with / and comments after #."
        ) from None


def _fold_keys(value: Any, path: Path) -> Any:
    if isinstance(value, list):
        return [_fold_keys(item, path) for item in value]
    if not isinstance(value, dict):
        return value
    folded = {}
    for key, item in value.items():
        if key.lower() in folded:
            raise InputError(f"{path} gives {key.lower()!r} twice. Remove one of them.")
        folded[key.lower()] = item if key.lower() == "metadata" else _fold_keys(item, path)
    return folded


def validate(model: type[Model], data: Mapping[str, Any], source: str | Path) -> Model:
    """`source` tells the user where `data` came from."""
    try:
        return model.model_validate(data)
    except ValidationError as error:
        problems = [_describe(model, problem) for problem in error.errors()[:10]]
        separator = "\n  " if len(problems) > 1 else " "
        raise InputError(separator.join([f"{source}:", *problems])) from None


def nearest(word: str, known: list[str]) -> str:
    """The remedy for a word that is not among the known ones."""
    if close := difflib.get_close_matches(word, known, n=1, cutoff=0.5):
        return f"Did you mean {close[0]!r}?"
    return f"Known are: {', '.join(known)}." if known else "None is expected here."


def _describe(model: type[BaseModel], problem: ErrorDetails) -> str:
    place = problem["loc"]
    named = [part for part in place if not str(part).startswith("<")]
    key = ".".join(f"[{p + 1}]" if isinstance(p, int) else p for p in named).replace(".[", "[")
    if problem["type"] == "extra_forbidden":
        return f"unknown key {key!r}. {nearest(str(place[-1]), _keys_at(model, place[:-1]))}"
    if problem["type"] == "missing":
        return f"{key} is missing. Add it."
    message = problem["msg"].removeprefix("Value error, ").replace("Input should", "it should")
    if not key or isinstance(problem["input"], dict | list):
        return f"{key}: {message}." if key else f"{message}."
    return f"{key} = {problem['input']!r:.80}: {message}."


def _keys_at(model: type[BaseModel], place: tuple[int | str, ...]) -> list[str]:
    for part in place:
        if part in model.model_fields:
            model = next(_models_in(model.model_fields[str(part)].annotation), model)
    return list(model.model_fields)


def _models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if not get_args(annotation) and hasattr(annotation, "model_fields"):
        yield annotation
    for argument in get_args(annotation):
        yield from _models_in(argument)
