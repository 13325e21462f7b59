"""Whatever happens to a take's manifest or index, reading it succeeds or names the damage."""

import json
import shutil
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from capture_station.errors import DamageError, StationError
from capture_station.processing.labelled_arrays import open_array
from capture_station.storage.take import INDEX, MANIFEST, Take

ODD = [None, True, -1, 0, 10**12, 10**30, 1e-320, float("nan"), "", "x", "../x", [], [[]], {}]
GONE = object()


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    """Format 1 has no checks on its lines, so a change gets as far as it can."""
    folder = tmp_path_factory.mktemp("stored")
    shutil.unpack_archive(Path(__file__).parents[1] / "stored" / "format_1.zip", folder)
    return folder


def places(value):
    keys = value if isinstance(value, dict) else range(min(len(value), 2))
    for key in keys:
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places(value[key])


def spoil(data, value):
    container, key = data.draw(st.sampled_from(list(places(value))))
    if (odd := data.draw(st.sampled_from([GONE, *ODD]))) is GONE:
        del container[key]
    else:
        container[key] = odd
    return json.dumps(value)


def read_all(folder):
    take = Take(folder)
    json.dumps(take.summary(), allow_nan=False)
    if not list(take.damage()):
        take.table(), take._repr_html_(), open_array(folder)[0].load()
    return take.codes, take.labels, take.identity, repr(take)


@pytest.mark.parametrize("name", ["stack", "lightfield", "manual"])
@settings(max_examples=80)
@given(data=st.data())
def test_a_spoilt_take_is_read_or_refused(stored, name, data):
    path = stored / name / data.draw(st.sampled_from([MANIFEST, INDEX]))
    whole = path.read_text()
    lines = whole.splitlines() if path.name == INDEX else [whole]
    kinds = {json.loads(line).get("type"): number for number, line in enumerate(lines)}
    number = data.draw(st.sampled_from(sorted(kinds.values())))
    lines[number : number + 1] = [spoil(data, json.loads(lines[number]))] * data.draw(
        st.sampled_from([1, 1, 1, 0, 2])
    )
    path.write_text("".join(f"{line}\n" for line in lines))
    try:
        with suppress(StationError):
            read_all(stored / name)
    finally:
        path.write_text(whole)


@pytest.mark.parametrize(
    ("file", "edit"),
    [
        (INDEX, lambda text: text.replace('"number":3,', '"number":1000000000000,')),
        (INDEX, lambda text: text.split("\n", 1)[1]),
        (MANIFEST, lambda text: "[" * 100_000),
        (MANIFEST, lambda text: text.replace('"serial"', '"other"')),
        (MANIFEST, lambda text: text.replace('"f_numbers"', '"other"')),
    ],
    ids=["huge number", "lost segment", "deep nesting", "no serial", "no f-numbers"],
)
def test_known_damage_is_named(stored, tmp_path, file, edit):
    folder = shutil.copytree(stored / "lightfield", tmp_path / "take")
    (folder / file).write_text(edit((folder / file).read_text()))
    with pytest.raises(DamageError, match=file):
        read_all(folder)
