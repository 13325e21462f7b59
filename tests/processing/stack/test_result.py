import json
import shutil

import numpy as np
import pytest
from distributed import LocalCluster

from capture_station.errors import DamageError, InputError
from capture_station.images.pixels import upright
from capture_station.processing import stack
from capture_station.processing.stack import StackResult, render
from capture_station.processing.stack.pyramid import Pyramid, write_pyramid
from capture_station.processing.stack.result import _on_sensor
from station_reconstruction.blocks import block_means
from station_reconstruction.common import Region


@pytest.mark.parametrize("shrink", [1, 2, 4, 8, 16, 32, 128])
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_a_pyramid_reads_block_means(shrink, dtype, tmp_path):
    white = np.iinfo(dtype).max
    pixels = np.random.default_rng(0).integers(white, size=(261, 391, 3), dtype=dtype)
    write_pyramid(tmp_path / "p", pixels)
    part = Pyramid(tmp_path / "p").read(Region(128, 128, 263, 127), shrink)
    assert part.shape == (-(-127 // shrink), -(-263 // shrink), 3)
    expected = block_means(pixels[128:256, 128:384] / white, shrink)
    np.testing.assert_allclose(part[:, : 256 // shrink], expected[: len(part)], atol=4e-5)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_region_of_the_upright_picture_is_found_on_the_sensor(orientation):
    sensor, region = np.arange(70).reshape(7, 10), Region(1, 2, 4, 3)
    turned = upright(sensor, orientation)
    found = _on_sensor(region, turned.shape[::-1], orientation)
    assert (upright(sensor[found.slices], orientation) == turned[region.slices]).all()


def test_regions_and_scales_agree_with_the_whole(result):
    whole = result.photo(5.5, 4)
    np.testing.assert_allclose(result.photo(5.5, 4, (7, 9, 50, 31)), whole[9:40, 7:57], atol=1e-5)
    np.testing.assert_allclose(result.photo(5.5, 4, shrink=4), block_means(whole, 4), atol=1e-4)
    assert [result.shrink_for(width) for width in (500, 192, 96, 49, 48)] == [1, 1, 2, 2, 4]


@pytest.mark.slow
def test_small_tiles_on_a_cluster_give_the_same_result(result, tmp_path, monkeypatch):
    expected = result.photo(5, 4)
    monkeypatch.setattr(render, "LARGEST_TILE", 64)
    options = {"n_workers": 2, "dashboard_address": None, "local_directory": tmp_path / "dask"}
    with LocalCluster(processes=False, host="127.0.0.1", protocol="tcp://", **options) as cluster:
        address = cluster.scheduler_address
        tiled = stack.reconstruct(
            result.source, tmp_path / "r", method="spline", align=False, scheduler=address
        )
        [photo] = tiled.photos([(5, 4)], scheduler=address)
    np.testing.assert_allclose(photo, expected, atol=1e-5)
    np.testing.assert_allclose(tiled.confidence(), result.confidence(), atol=0.01)
    assert np.mean(tiled.depth() != result.depth()) < 0.001


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((13,), "no focus 13. Use 0 to 12"),
        ((float("nan"),), "no focus nan"),
        ((3, 0), "no f/0"),
        ((3, 2, (100, 0, 100, 10)), "not within the picture's 192x128"),
        ((3, 2, (0, 0, 0, 10)), "not within"),
        ((3, 2, None, 3), "Cannot shrink by 3"),
    ],
)
def test_what_cannot_be_rendered_is_named(result, arguments, message):
    with pytest.raises(InputError, match=message):
        result.photo(*arguments)


@pytest.mark.parametrize("name", ["fit.npz", "pictures/shot001_1.npy", "pictures/depth_4.npy"])
def test_a_damaged_result_names_the_file(result, name, tmp_path):
    copy = shutil.copytree(result.path, tmp_path / "copy")
    (copy / name).write_bytes((copy / name).read_bytes()[:-10])
    with pytest.raises(DamageError, match=name):
        StackResult(copy).photo(3)


def test_a_newer_result_is_refused(result, tmp_path):
    manifest = json.loads((result.path / "result.json").read_text())
    (tmp_path / "result.json").write_text(json.dumps(manifest | {"format": 99}))
    with pytest.raises(InputError, match="Upgrade"):
        StackResult(tmp_path)
