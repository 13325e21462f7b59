"""Our readers of results, priors and dictionaries give one clear error, whatever a file holds."""

import io
import json
import shutil
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from capture_station import api
from capture_station.errors import DamageError, InputError, as_station_errors
from capture_station.processing.stack.design import best_shots
from station_reconstruction.lightfield.dictionary.file import load_dictionary
from tests.fakes import light_fields, stacks

seeded = settings(max_examples=25, derandomize=True, deadline=None, database=None)
ODD = [None, -1, 0, 10**12, 1e-320, "", "../x", [], {}, [[0, 10**12]], True]


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("made")
    shutil.unpack_archive(Path(__file__).parents[1] / "stored" / "format_1.zip", folder / "old")
    frames = light_fields.write_folder(folder / "frames", light_fields.plane(size=(16, 24)))
    for name, exact in {"compact": False, "exact": True}.items():
        api.reconstruct(frames, folder / name, method="demultiplex", frames=slice(2), exact=exact)
    shots = [stacks.photo(*setting)[:32, :48] for setting in stacks.FOCUS_ONLY]
    api.reconstruct(shots, folder / "stack", method="spline", align=False)
    atoms = np.ones((4, 2, 2, 8, 8), np.float16)
    np.savez(folder / "dictionary.npz", format=1, atoms=atoms, speeds=[0.0, 1], windows=[9, 3])
    return folder


@contextmanager
def holding(path, contents):
    """The block may succeed, or fail as a user should hear of it."""
    sound = path.read_bytes()
    path.write_bytes(contents)
    try:
        with suppress(InputError, DamageError), as_station_errors():
            yield
    finally:
        path.write_bytes(sound)


def use(folder):
    result = api.open_result(folder)
    json.dumps([result.summary(), result.report(), repr(result), result.outdated()])
    result.verify()
    return result.photo(1), result.depth()


def places(value):
    keys = (
        value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    )
    for key in keys:
        yield value, key
        yield from places(value[key])


def spoilt_bytes(data, path):
    contents = bytearray(path.read_bytes())
    at = data.draw(st.integers(0, 200) | st.integers(0, len(contents))) % len(contents)
    contents[at] ^= data.draw(st.integers(1, 255))
    return contents[:at] if data.draw(st.booleans()) else contents


def spoilt_arrays(data, path):
    with np.load(path) as file:
        arrays = dict(file)
    name = data.draw(st.sampled_from(sorted(arrays)))
    was = arrays.pop(name)
    odd = [was.ravel()[:-1], was[None], np.zeros_like(was), np.array("text"), np.array(-1)]
    odd += [np.full(was.shape, np.nan), was.astype(str), None]
    if (now := odd[data.draw(st.integers(0, len(odd) - 1))]) is not None:
        arrays[name] = now
    np.savez(file := io.BytesIO(), **arrays)
    return file.getvalue()


@pytest.mark.parametrize("name", ["compact", "stack", "old/lightfield-result"])
@seeded
@given(data=st.data())
def test_a_manifest_with_any_value_changed_or_missing(made, name, data):
    path = made / name / "result.json"
    manifest = json.loads(path.read_text())
    spots = list(places(manifest))
    parent, key = spots[data.draw(st.integers(0, len(spots) - 1))]
    if data.draw(st.booleans()):
        parent[key] = data.draw(st.sampled_from(ODD))
    else:
        del parent[key]
    with holding(path, json.dumps(manifest).encode()):
        use(made / name)


@pytest.mark.parametrize("contents", [b"", b"[]", b"[" * 100_000, b'{"format": 2}', b"\xff"])
def test_a_manifest_that_is_none(tmp_path, contents):
    (tmp_path / "result.json").write_bytes(contents)
    with pytest.raises(DamageError, match=r"result\.json is damaged"):
        api.open_result(tmp_path)


@pytest.mark.parametrize(
    "name",
    [
        "compact/frames/000000.npz",
        "exact/frames/000001.npy",
        "stack/pictures/depth_1.npy",
        "stack/fit.npz",
    ],
)
@seeded
@given(data=st.data())
def test_a_results_file_with_any_damage(made, name, data):
    path = made / name
    spoil = data.draw(st.sampled_from([spoilt_bytes, spoilt_arrays][: 1 + ("compact" in name)]))
    with holding(path, spoil(data, path)):
        use(next(folder for folder in path.parents if (folder / "result.json").exists()))


def test_one_changed_digit_in_a_manifest_is_noticed(made, tmp_path):
    text = (made / "compact" / "result.json").read_text()
    (tmp_path / "result.json").write_text(text.replace('"rate_hz": 25', '"rate_hz": 26'))
    with pytest.raises(DamageError, match="or was edited"):
        api.open_result(tmp_path)


def test_one_changed_bit_in_a_compact_frame_is_noticed(made, tmp_path):
    path = shutil.copytree(made / "compact", tmp_path / "copy") / "frames" / "000000.npz"
    contents = bytearray(path.read_bytes())
    contents[len(contents) // 2] ^= 1
    path.write_bytes(contents)
    with pytest.raises(DamageError, match=r"000000\.npz"):
        api.open_result(tmp_path / "copy").views(1)


@seeded
@given(data=st.data())
def test_a_prior_with_any_damage(made, data):
    path = made / "old" / "prior.npz"
    with holding(path, data.draw(st.sampled_from([spoilt_bytes, spoilt_arrays]))(data, path)):
        best_shots(2, "pixel", path)


@seeded
@given(data=st.data())
def test_a_dictionary_with_any_damage(made, data):
    path = made / "dictionary.npz"
    with holding(path, data.draw(st.sampled_from([spoilt_bytes, spoilt_arrays]))(data, path)):
        dictionary = load_dictionary(path)
        assert dictionary.window_at(np.array([0.3])) >= 1 and dictionary.atoms_for((2, 2)).size
