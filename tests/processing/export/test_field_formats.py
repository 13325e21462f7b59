"""OME-TIFF, the HCI benchmark's folder and quilts, read by other code than wrote them."""

import configparser
import json
import re
import uuid

import numpy as np
import ome_types
import pytest
import tifffile

from capture_station.processing.export import export, page
from capture_station.storage.take import Take
from station_reconstruction.common import to_srgb
from station_reconstruction.lightfield.interpolation import ViewInterpolator
from tests.fakes.light_fields import plane, psnr
from tests.fakes.results import FAR, NEAR, SIZE, VIEWS, read, with_details


def ome_of(path):
    """The file's pixels as ome-types describes them, and its annotation."""
    described = ome_types.from_tiff(path, validate=True)
    assert uuid.UUID(described.uuid).version == 4, "version 1 holds the network card's address"
    [image], [annotation] = described.images, described.structured_annotations.map_annotations
    assert json.loads(image.description)["software"].startswith("station")
    return image.pixels, dict(annotation.value)


def test_every_view_of_every_frame_has_its_axis(field, tmp_path):
    path = export("views", field, tmp_path / "a.ome.tif").path
    pixels, annotation = ome_of(path)
    sizes = pixels.size_t, pixels.size_z, pixels.size_c, pixels.size_y, pixels.size_x
    assert sizes == (8, 25, 3, *SIZE)
    assert [annotation[f"axis_{code}"] for code in "TZA"] == ["frame", "view row", "view column"]
    assert {plane.delta_t for plane in pixels.planes if plane.the_t == 2} == {12 / 25}
    views = tifffile.imread(path)
    assert views.shape == (8, *VIEWS.shape) and psnr(views[5] / 65535, VIEWS) > 70


def test_a_stack_has_its_focus_and_aperture_as_axes(focal, tmp_path):
    path = export("stack", focal, tmp_path / "a.ome.tif", shrink=2).path
    pixels, annotation = ome_of(path)
    assert [channel.name for channel in pixels.channels] == ["f/2", "f/4", "f/8", "f/16"]
    assert (pixels.size_z, pixels.size_c, annotation["axis_Z"]) == (13, 12, "focus step")
    assert (tifffile.imread(path)[2, 5] == focal.photo(5, 8, shrink=2, bits=8)).all()


def test_a_takes_frames_keep_their_counts_times_and_codes(gappy_take, tmp_path):
    done = export("frames", gappy_take, tmp_path / "a.ome.tif", frames=slice(24, 29))
    pixels, annotation = ome_of(done.path)
    assert (pixels.size_t, pixels.size_c, pixels.type.value) == (4, 1, "uint16")
    assert [plane.delta_t for plane in pixels.planes] == pytest.approx([0, 0.04, 0.12, 0.16])
    assert (annotation["frames"], annotation["codes"]) == ("24 25 27 28", "24 0 2 3")
    assert (tifffile.imread(done.path)[2] == Take(gappy_take).read_frame(27)).all()
    assert "lost" in done.notes[0]


def test_an_hci_scene_has_the_benchmarks_order_sign_and_geometry(field, tmp_path):
    metric = {"focus_dioptres": 1, "dioptres_per_px": 0.5, "focal_px": 200}
    scene = export("hci", with_details(field, tmp_path / "r", metric=metric), tmp_path / "s").path
    assert psnr(read(scene / "input_Cam009.png"), to_srgb(VIEWS[1, 4])) > 55
    kind, size, scale, data = (scene / "gt_disp_lowres.pfm").read_bytes().split(b"\n", 3)
    assert (kind, size, float(scale)) == (b"Pf", b"97 47", -1)
    disparity = np.frombuffer(data, "<f4").reshape(SIZE)[::-1]
    assert np.array_equal(disparity, -field.disparity())
    parameters = configparser.ConfigParser()
    parameters.read(scene / "parameters.cfg")
    lens, rig = (
        {k: float(v) for k, v in parameters[s].items()} for s in ("intrinsics", "extrinsics")
    )
    assert (rig["num_cams_x"], rig["num_cams_y"], lens["image_resolution_x_px"]) == (5, 5, 97)
    focal_px = lens["focal_length_mm"] / lens["sensor_size_mm"] * 97
    dioptres = 1 / rig["focus_distance_m"] + disparity / (rig["baseline_mm"] / 1000 * focal_px)
    assert np.median(dioptres[NEAR]) == pytest.approx(1.75, abs=0.05)


def test_a_quilt_runs_from_the_bottom_left_with_views_in_between(field, tmp_path):
    path = export("quilt", field, tmp_path / "a.png", tiles=(3, 3)).path
    assert (
        path.name == "a_qs3x3a2.064.png" and export("quilt", field, path, tiles=(3, 3)).path == path
    )
    tiles = read(path).reshape(3, 47, 3, 97, 3).swapaxes(1, 2)[::-1].reshape(9, 47, 97, 3)
    for disparity, where in ((-1.5, NEAR), (1, FAR)):
        truth = to_srgb(plane(disparity / 2, SIZE, 3, grid=(1, 9))[0])
        assert (
            min(psnr(tile[where], true[where]) for tile, true in zip(tiles, truth, strict=True))
            > 44
        )


def test_a_quilts_focus_stands_still(field, tmp_path):
    quilt = read(export("quilt", field, tmp_path / "a.png", tiles=(2, 1), focus=-1.5).path)
    assert psnr(quilt[:, :97][NEAR], quilt[:, 97:][NEAR]) > 50


def test_views_between_have_no_ghosts_at_an_outline():
    front, back = (plane(d, (32, 64), grid=(1, 9), seed=d + 2) for d in (-2, 1))
    covered = abs(np.arange(64) + 2 * np.arange(-4, 5)[:, None] - 32) < 10
    fine = np.where(covered[None, :, None, :, None], front + 0.3, back)
    disparity = np.tile(np.where(covered[4], -4.0, 2.0), (32, 1))
    interpolator = ViewInterpolator(fine[:, ::2], disparity)
    for column in (1, 3, 7):
        assert psnr(interpolator.view((0, column / 2 - 2))[:, 8:-8], fine[0, column, :, 8:-8]) > 45


def test_a_page_keeps_to_its_size_whatever_the_pictures(focal, tmp_path, monkeypatch):
    for allowed in (300_000, 100_000):
        monkeypatch.setattr(page, "STACK_BYTES", allowed)
        data = export("page", focal, tmp_path / "a.html").path.read_text()
        size = sum(map(len, re.findall(r"data:image/webp[^\"]+", data)))
        assert allowed < size < 1.35 * allowed
