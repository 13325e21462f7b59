import av
import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image

from capture_station.errors import InputError
from capture_station.images.read import read_picture
from capture_station.images.write import read_provenance
from capture_station.processing.export import export
from capture_station.processing.stack import reconstruct
from capture_station.processing.stack.offered import stops, whole_stops
from station_reconstruction.blocks import block_means
from station_reconstruction.common import to_srgb
from tests.fakes import stacks
from tests.fakes.light_fields import psnr
from tests.fakes.results import FAR, NEAR, SIZE, VIEWS, read, with_details


def test_a_stacks_exports_record_where_they_came_from(focal, tmp_path):
    export("stack", focal, tmp_path / "all", f_number=8)
    export("photo", focal, tmp_path / "photo.jpg", focus=np.float32(2.5))
    export("sharp", focal.path, tmp_path / "sharp.tif", bits=16, linear=True)
    export("depth", focal, tmp_path / "depth.tif", confidence=tmp_path / "sure.png")
    files = sorted(tmp_path.rglob("*.*"))
    assert [path.name for path in files[:13]] == [f"{step:03d}.png" for step in range(13)]
    for path in files:
        assert read_provenance(path).items() >= focal.provenance.items()
    assert focal.provenance["simulated"] is True
    assert (read_picture(files[4]).native == focal.shot(3, bits=8)).all()
    assert read_picture(tmp_path / "sharp.tif").transfer == "linear"
    depth = tifffile.imread(tmp_path / "depth.tif")
    assert depth.dtype == np.float32
    assert (depth == focal.depth()).all()


def test_aligned_shots_lie_under_the_sharp_picture(focal, tmp_path):
    export("aligned", focal, tmp_path, format="tif", bits=16, region=(8, 4, 64, 32))
    files = sorted(tmp_path.iterdir())
    assert [path.name for path in files] == [f"{n:03d}_shot_{n}.tif" for n in range(8)]
    for path, setting in zip(files, stacks.TWO_APERTURES, strict=True):
        assert psnr(read(path), stacks.photo(*setting)[4:36, 8:72].clip(0, 1)) > 45


def test_the_shots_profile_and_credits_reach_an_export(tmp_path):
    profile, exif = imagecodecs.cms_profile("adobergb"), Image.Exif()
    exif.update({272: "Model One", 315: "Ann", 34853: {2: (51.0, 1.0, 1.0)}})
    exif[34665] = {36867: "2024:05:01 10:00:00", 42033: "SERIAL"}
    (tmp_path / "shots").mkdir()
    for index, setting in enumerate(stacks.FOCUS_ONLY):
        picture = Image.fromarray(np.uint8(255 * stacks.photo(*setting).clip(0, 1)))
        about = {"icc_profile": profile, "exif": exif, "dpi": (600, 600), "quality": 98}
        picture.save(tmp_path / "shots" / f"{index}.jpg", **about)
    result = reconstruct(tmp_path / "shots", tmp_path / "result", method="spline", align=False)
    with av.open(str(export("video", result, tmp_path / "a.mp4", shrink=8).path)) as clip:
        assert clip.metadata["artist"] == "Ann"
    own = export("sharp", result, tmp_path / "own.png", shrink=2).path
    converted = export("sharp", result, tmp_path / "srgb.png", shrink=2, linear=False).path
    with Image.open(own) as first, Image.open(converted) as second:
        assert first.info["icc_profile"] == profile and "icc_profile" not in second.info
        assert first.info["dpi"] == pytest.approx((300, 300), abs=0.1)
        kept = first.getexif()
        assert (kept[272], kept[315]) == ("Model One", "Ann") and 34853 not in kept
        assert kept.get_ifd(34665) == {36867: "2024:05:01 10:00:00"}
        shown = imagecodecs.cms_transform(
            np.asarray(first), profile, imagecodecs.cms_profile("srgb"), outcolorspace="rgb"
        )
    assert psnr(shown / 255, read(converted)) > 42 > psnr(read(own), read(converted))


def test_a_photo_wider_than_any_shot_says_that_it_is_extrapolated(focal, tmp_path, station):
    said = station(
        "export", "photo", focal.path, "--focus", 3, "--f-number", 1.4, "--out", tmp_path / "a.png"
    )
    assert "extrapolated" in said.stderr and read_provenance(tmp_path / "a.png")["extrapolated"]
    done = export("photo", focal, tmp_path / "a.png", focus=3, f_number=2)
    assert not done.notes and read_provenance(done.path)["extrapolated"] is False


def test_apertures_are_the_lenss_own_or_else_as_lenses_are_marked(focal, tmp_path):
    assert stops(focal) == whole_stops(focal) == [2, 4, 8, 16]
    of_folder = with_details(focal, tmp_path / "folder", f_numbers=[2, 8])
    assert whole_stops(of_folder) == [2, 2.8, 4, 5.6, 8, 11, 16] and len(stops(of_folder)) == 19
    assert stops(with_details(focal, tmp_path / "unknown", f_numbers=[])) == []


def test_a_method_that_cannot_stop_down_is_shown_at_its_one_aperture(tmp_path):
    take = stacks.write_take(tmp_path / "take")
    assert stops(reconstruct(take, tmp_path / "result", method="spline", align=False)) == [2]


@pytest.mark.parametrize("kind", ["focal", "field"])
def test_depth_in_a_png_is_the_tiffs_within_a_step(request, tmp_path, kind):
    result = request.getfixturevalue(kind)
    exact = tifffile.imread(export("depth", result, tmp_path / "d.tif", shrink=2).path)
    path = export("depth", result, tmp_path / "d.png", shrink=2).path
    black, white = (read_provenance(path)[end] for end in ("black", "white"))
    np.testing.assert_allclose(
        black + read(path) * (white - black), exact, atol=(white - black) / 65535
    )


def test_views_are_linear_and_named_by_row_and_column(field, tmp_path, station):
    station("export", "views", field.path, "--frame", 12, "--out", tmp_path)
    assert len(list(tmp_path.iterdir())) == 25
    assert psnr(read(tmp_path / "view_01_04.png"), VIEWS[1, 4]) > 70
    said = read_provenance(tmp_path / "view_01_04.png")
    assert (said["transfer"], said["frame"], said["method"]) == ("linear", 12, "demultiplex")


@pytest.mark.parametrize(("focus", "sharp", "soft"), [(-1.5, NEAR, FAR), (1, FAR, NEAR)])
def test_a_light_fields_photo_is_sharp_at_its_focus(field, tmp_path, focus, sharp, soft):
    photo = read(export("photo", field, tmp_path / "photo.png", focus=focus).path)
    assert psnr(photo[sharp], VIEWS[2, 2][sharp]) > 50
    assert photo[soft][..., 0].std() < VIEWS[2, 2][soft][..., 0].std() / 2


def test_a_light_field_takes_the_same_region_size_and_curve(field, tmp_path):
    pinhole = {"focus": 3, "aperture": 1, "viewpoint": (-2, 1)}
    path = export("photo", field, tmp_path / "a.png", **pinhole, linear=False).path
    assert psnr(read(path), to_srgb(VIEWS[0, 3])) > 65
    export("photo", field, path, **pinhole, region=(10, 4, 40, 20), shrink=2, bits=8)
    assert psnr(read(path), to_srgb(block_means(VIEWS[0, 3, 4:24, 10:50], 2))) > 55


def test_disparity_is_measured_for_a_method_that_gives_none(field, tmp_path):
    export("depth", field, tmp_path / "d.tif", confidence=tmp_path / "c.tif")
    disparity, confidence = (tifffile.imread(tmp_path / name) for name in ("d.tif", "c.tif"))
    assert (disparity.dtype, disparity.shape) == (np.float32, SIZE)
    assert max(abs(disparity[NEAR] + 1.5).max(), abs(disparity[FAR] - 1).max()) < 0.1
    assert confidence[FAR].min() > confidence[8:-8, 47:49].mean()


def test_a_calibrated_light_field_gives_metres_and_a_cloud(field, tmp_path):
    metric = {"focus_dioptres": 1, "dioptres_per_px": 0.5, "focal_px": 200}
    calibrated = with_details(field, tmp_path / "result", metric=metric)
    metres = tifffile.imread(export("depth", calibrated, tmp_path / "m.tif", metres=True).path)
    assert np.median(metres[NEAR]) == pytest.approx(1 / 1.75, rel=0.03)
    assert np.median(metres[FAR]) == pytest.approx(2, rel=0.03)
    path = export(
        "cloud", calibrated, tmp_path / "a.ply", region=(60, 10, 20, 20), least_confidence=0
    ).path
    body = path.read_bytes().partition(b"end_header\n")[2]
    points = np.frombuffer(body, [("xyz", "<f4", 3), ("rgb", "u1", 3)])
    assert len(points) == 400
    assert points["xyz"][0] == pytest.approx([2 * 12 / 200, 2 * -13 / 200, 2], rel=0.06)
    assert abs(points["rgb"][0] / 255 - to_srgb(VIEWS[2, 2, 10, 60])).max() < 0.01


def test_merged_exposures_have_their_exports_but_nothing_to_pull(tmp_path):
    gains = [0.5, 1, 2]
    pictures = np.array([(gain * stacks.light(4)).clip(0, 1) for gain in gains], np.float32)
    result = reconstruct(pictures, settings=[(0, 4.0)] * 3, gains=gains, align=False)
    assert stops(result) == [4]
    assert export("page", result, tmp_path / "a.html").contents.startswith("1 photo of")
    photo = tifffile.imread(export("stack", result, tmp_path / "a.ome.tif").path)
    assert psnr(photo, stacks.light(4)) > 40
    with pytest.raises(InputError, match="only one aperture"):
        export("video", result, tmp_path / "a.mp4")


def test_apertures_at_one_focus_are_exported_at_that_focus_alone(tmp_path):
    take = stacks.write_take(tmp_path / "take", [(4, f_number) for f_number in (2.0, 4.0, 8.0)])
    result = reconstruct(take, tmp_path / "result", method="spline", align=False)
    assert [path.name for path in export("stack", result, tmp_path / "all").path.iterdir()] == [
        "004.png"
    ]
    assert export("page", result, tmp_path / "a.html", shrink=4).contents.startswith("4 photos")
    pull = export("video", result, tmp_path / "a.mp4", shrink=4).contents
    assert pull == "a pull from focus 4, f/2 to focus 4, f/16"


@pytest.mark.parametrize("name", ["sharp.tif", "sharp.jpg"])
def test_a_linear_profile_gets_no_second_curve(tmp_path, name):
    primaries = [0.708, 0.292, 0.170, 0.797, 0.131, 0.046]
    profile = imagecodecs.cms_profile(
        "rgb", whitepoint=[0.3127, 0.329], primaries=primaries, gamma=1
    )
    (tmp_path / "shots").mkdir()
    for index, setting in enumerate(stacks.FOCUS_ONLY):
        light = np.uint16(65535 * (0.2 + 0.3 * stacks.photo(*setting).clip(0, 1)))
        tifffile.imwrite(tmp_path / "shots" / f"{index}.tif", light, iccprofile=profile)
    result = reconstruct(tmp_path / "shots", tmp_path / "result", method="spline", align=False)
    path = export("sharp", result, tmp_path / name).path
    if name.endswith(".tif"):
        assert tifffile.imread(path).mean() == pytest.approx(light.mean(), rel=0.01)
    else:
        with Image.open(path) as picture:
            assert "icc_profile" not in picture.info
        assert read(path).mean() == pytest.approx((light.mean() / 65535) ** (1 / 2.2), abs=0.02)
