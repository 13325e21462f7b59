from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from capture_station.errors import InputError
from capture_station.processing.lightfield import reconstruct, training
from capture_station.processing.lightfield.training import DictionaryTraining, train_dictionary
from station_reconstruction.errors import ReconstructionError
from station_reconstruction.lightfield.dictionary.file import DEFAULT_DICTIONARY, load_dictionary
from tests.fakes.light_fields import plane, psnr, some_codes, write_folder

SMALL = DictionaryTraining(atoms=32, patches=400, rounds=3, grid=(2, 3))


@pytest.mark.slow
def test_interrupted_training_carries_on_to_the_same_usable_dictionary(tmp_path, monkeypatch):
    monkeypatch.setattr(training, "rendered_light_field", cache(training.rendered_light_field))
    rounds = []

    def stop_once(stage, done, total):
        if stage == "K-SVD":
            rounds.append(done)
            if rounds == [0, 1, 2]:
                raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train_dictionary(SMALL, tmp_path / "a.npz", progress=stop_once)
    with pytest.raises(InputError, match="belongs to `station train dictionary --atoms 32"):
        train_dictionary(replace(SMALL, atoms=40), tmp_path / "a.npz")
    resumed, _ = train_dictionary(SMALL, tmp_path / "a.npz", progress=stop_once)
    unbroken, _ = train_dictionary(SMALL, tmp_path / "b.npz")
    assert rounds == [0, 1, 2, 2, 3]
    assert np.allclose(resumed.atoms, unbroken.atoms, atol=1e-5)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.npz", "b.npz"]
    assert resumed.windows[0] > resumed.windows[-1]

    views = plane(grid=(2, 3))
    folder = write_folder(tmp_path / "frames", views, 6, some_codes((2, 3)))
    options = {"method": "dictionary", "frames": slice(2, 3)}
    result = reconstruct(folder, tmp_path / "result", dictionary=tmp_path / "a.npz", **options)
    assert psnr(result.views(), views) > psnr(views.mean((0, 1)), views) + 3
    with pytest.raises(InputError, match="begun with dictionary"):
        reconstruct(folder, tmp_path / "result", **options)


def test_the_papers_size_is_the_limit():
    DictionaryTraining(atoms=10_000, patches=500_000, rounds=1, grid=(5, 5))
    for sizes in ({"atoms": 10_001}, {"patches": 500_001}, {"patches": 31}):
        with pytest.raises(InputError, match=f"--{next(iter(sizes))} is"):
            replace(SMALL, **sizes)


def test_the_shipped_dictionary_is_small_and_names_its_command():
    assert DEFAULT_DICTIONARY.stat().st_size < 10e6
    with np.load(DEFAULT_DICTIONARY) as stored:
        assert str(stored["made_by"]).startswith("station train dictionary --atoms 2048")


def test_other_files_and_newer_formats_are_refused(tmp_path):
    (tmp_path / "text.npz").write_text("atoms")
    np.savez(tmp_path / "other.npz", values=1)
    np.savez(tmp_path / "newer.npz", format=2)
    for name, message in {
        "text": "no dictionary",
        "other": "no dictionary",
        "newer": "Upgrade",
    }.items():
        with pytest.raises(ReconstructionError, match=message):
            load_dictionary(tmp_path / f"{name}.npz")
