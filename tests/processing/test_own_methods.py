import importlib.util
import json
import os
import shutil
from importlib.metadata import EntryPoint
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import tomlkit

from capture_station import api
from capture_station.errors import InputError
from capture_station.images.read import read_picture
from station_reconstruction import registry
from station_reconstruction.lightfield import methods as lightfield_methods
from station_reconstruction.lightfield.film import LightField
from station_reconstruction.stack import methods as stack_methods
from tests.fakes import light_fields, stacks

PACKAGE = Path(__file__).parents[2] / "examples" / "own_methods"
VIEWS = light_fields.plane()


@pytest.fixture(autouse=True)
def forget_objects(monkeypatch):
    for methods in (stack_methods, lightfield_methods):
        monkeypatch.setattr(methods.METHODS, "objects", {})


def module(name):
    spec = importlib.util.spec_from_file_location(name, PACKAGE / f"{name}.py")
    spec.loader.exec_module(loaded := importlib.util.module_from_spec(spec))
    return loaded


def install(site):
    """What pip makes of the example's pyproject.toml, without fetching a build backend."""
    described = tomlkit.parse((PACKAGE / "pyproject.toml").read_text())
    record = site / "own_methods-1.0.dist-info"
    record.mkdir(parents=True)
    for file in described["tool"]["hatch"]["build"]["targets"]["wheel"]["include"]:
        shutil.copy(PACKAGE / file, site)
    (record / "METADATA").write_text("Metadata-Version: 2.1\nName: own-methods\nVersion: 1.0\n")
    with (record / "entry_points.txt").open("w") as file:
        for group, entries in described["project"]["entry-points"].items():
            print(f"[{group}]", *(f"{n} = {to}" for n, to in entries.items()), sep="\n", file=file)
    paths = filter(None, [str(site), os.environ.get("PYTHONPATH")])
    return os.environ | {"PYTHONPATH": os.pathsep.join(paths)}


@pytest.mark.slow
def test_an_installed_package_brings_a_method_of_each_kind(station, tmp_path):
    environment = install(tmp_path / "site")

    def run(line):
        return station(*line.split(), cwd=tmp_path, env=environment).stdout

    shots = stacks.write_folder(tmp_path / "shots")
    report = run("reconstruct stack shots --out b --method blend --option reach=1.2 --json")
    assert json.loads(report)["method"] == "blend"
    run("export photo b --focus 4 --out photo.png")
    theirs, truth = read_picture(tmp_path / "photo.png").as_float(), stacks.photo(4)
    ours = api.reconstruct(shots, method="spline").photo(4)
    nearest = stacks.psnr_db(stacks.photo(3), truth)
    assert nearest < stacks.psnr_db(theirs, truth) < stacks.psnr_db(ours, truth)

    frames = light_fields.write_folder(tmp_path / "frames", VIEWS)
    run("reconstruct lightfield frames --out r --frames 12:13 --method ridge --option damping=1e-6")
    run("export views r --out views")
    ours = api.reconstruct(frames, method="demultiplex", frames=slice(12, 13)).view(12, 0, 4)
    theirs = read_picture(tmp_path / "views" / "view_00_04.png").as_float()
    assert abs(theirs - ours).max() < 0.005 < abs(ours - VIEWS[2, 2]).max()

    with pytest.raises(api.StationError, match="install the package that has it"):
        api.reconstruct(shots, method="blend")
    assert api.open_result(tmp_path / "b").sharp().shape == truth.shape


def test_an_object_is_a_stack_method_with_its_own_options(tmp_path):
    photos = np.array([stacks.photo(*setting) for setting in stacks.FOCUS_ONLY])
    given = {"settings": stacks.FOCUS_ONLY, "method": module("blend"), "transfer": "srgb"}
    api.reconstruct(photos, tmp_path / "r", reach=np.float32(100), align=False, **given)
    result = api.open_result(tmp_path / "r")
    assert (result.method, result.manifest.settings["reach"]) == ("blend", 100)
    np.testing.assert_allclose(result.photo(6), photos.mean(0), atol=0.005)
    with pytest.raises(InputError, match="holds a result already"):
        api.reconstruct(photos, tmp_path / "r", reach=100, align=False, **given)


@pytest.mark.parametrize(
    ("method", "options", "message"),
    [
        (module("ridge"), {"dampign": 1}, "no option 'dampign'. Its options are:\n  damping: "),
        (module("ridge"), {"damping": "much"}, "The option damping is much"),
        (SimpleNamespace(survey=dict), {}, "it lacks TRAITS, reconstruct"),
        (
            SimpleNamespace(
                TRAITS=module("ridge").TRAITS,
                survey=lambda film: {},
                reconstruct=lambda film, wanted, survey: [LightField(0, VIEWS[..., 0], {})],
            ),
            {},
            r"gave views of shape \(5, 5, 32, 48\), not \(5, 5, 32, 48, 1\)",
        ),
    ],
)
def test_an_authors_mistake_is_named(tmp_path, method, options, message):
    frames = light_fields.write_folder(tmp_path / "frames", VIEWS)
    with pytest.raises(InputError, match=message):
        api.reconstruct(frames, tmp_path / "r", method=method, **options)
    assert not (tmp_path / "r").exists()


def test_a_broken_entry_point_is_named(monkeypatch, tmp_path):
    broken = [EntryPoint("gone", "no_such_module", "station.stack_methods")]
    monkeypatch.setattr(registry, "entry_points", lambda **selection: broken)
    with pytest.raises(InputError, match="'gone' cannot be loaded from no_such_module"):
        api.reconstruct(stacks.write_folder(tmp_path / "shots"), method="gone")
