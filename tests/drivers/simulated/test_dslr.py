import numpy as np
import pytest

from capture_station.images.exif import read_exif
from capture_station.images.read import read_colour, read_picture
from station_drivers.errors import LinkLost, NotConnected, Unsupported
from station_drivers.interfaces import Exposure
from station_drivers.simulated import SimulatedBench, Simulation
from station_drivers.simulated.dslr import NORMAL_EXPOSURE
from station_reconstruction.common import to_linear

SIZE = (96, 64)


def opened(still=(), **options):
    still = {"size": SIZE, **dict(still)}
    bench = SimulatedBench(Simulation(**{"scene": "flat", **options}, paced=False, still=still))
    bench.still_camera.open()
    bench.still_camera.set_format("raw")
    bench.still_camera.set_exposure(NORMAL_EXPOSURE)
    return bench, bench.still_camera


def photo(camera):
    return read_picture(camera.shoot()[0].data).as_float()


def focus_at(camera, count):
    camera.overdrive_focus(-700)
    camera.drive_focus(count)


def test_both_files_have_exif_and_the_scenes_colours():
    bench, camera = opened(lens={"vignetting": 0})
    camera.set_format("both")
    camera.set_exposure(Exposure(4.5, 1 / 50, 200))
    raw, jpeg = camera.shoot()
    for file in (raw, jpeg):
        exif = read_exif(file.data)
        assert (exif.f_number, exif.exposure_s, exif.iso) == (4.5, 0.02, 200)
        assert exif.lens == camera.identity.details["lens"]
    expected = np.multiply(bench.options.flat_colour, 4 * (2.2 / 4.5) ** 2)
    developed = read_colour(raw.data).to_linear_srgb(read_picture(raw.data).as_float())
    assert developed.mean(axis=(0, 1)) == pytest.approx(expected, rel=0.005)
    decoded = to_linear(read_picture(jpeg.data).as_float())
    assert decoded.mean(axis=(0, 1)) == pytest.approx(expected, rel=0.02)


def test_noise_grows_with_iso_and_highlights_clip():
    _, camera = opened(lens={"vignetting": 0})
    quiet = photo(camera)[..., 1].std()
    camera.set_exposure(Exposure(2.2, 1 / 1600, 1600))
    assert photo(camera)[..., 1].std() / quiet == pytest.approx(4, rel=0.15)
    camera.set_exposure(Exposure(2.2, 1, 100))
    assert photo(camera).min() == 1


def test_corners_brighten_as_the_lens_stops_down():
    _, camera = opened(still={"noise": False})
    wide = photo(camera)[..., 1]
    camera.set_exposure(Exposure(16, 0.5, 100))
    narrow = photo(camera)[..., 1]
    assert wide[32, 48] / wide[0, 0] == pytest.approx(1.15, abs=0.01)
    assert narrow[32, 48] / narrow[0, 0] == pytest.approx(1, abs=0.01)


def test_a_chart_is_sharpest_at_its_distance():
    bench, camera = opened(still={"size": (300, 200), "noise": False})
    bench.stage.place("focus", 0.6)
    counts, sharpness = range(160, 300, 20), []
    for count in counts:
        focus_at(camera, count)
        sharpness.append(np.square(np.diff(photo(camera), axis=1)).mean())
    best = counts[np.argmax(sharpness)]
    assert 1 / camera.optics.dioptres(best) == pytest.approx(0.6, abs=0.012)


def test_counts_are_not_even_in_dioptres():
    near, middle, far = map(opened()[1].optics.dioptres, (40, 260, 480))
    assert (1 / near, 1 / far) == pytest.approx((0.45, 1))
    assert (near - middle) / (middle - far) > 1.05


def test_the_picture_moves_as_the_warp_says():
    optics = opened(lens={"breathing": 0.05, "distortion": 0.03, "shift_px": (2, -1)})[1].optics
    y, x = np.mgrid[:121, :161]
    seen = optics.project(np.exp(-((x - 140) ** 2 + (y - 40) ** 2) / 8).astype(np.float32), 40)
    place = np.average(x + 1j * y, weights=seen)
    scale = 1.05 + 0.03 * (60**2 + 20**2) / (80.5**2 + 60.5**2)
    assert place == pytest.approx(82 + 59j + (60 - 20j) * scale, abs=0.03)


def test_the_drive_has_stops_and_backlash():
    _, camera = opened()
    focus_at(camera, 200)
    assert camera.drive.count == 200
    camera.drive_focus(-50)
    assert camera.drive.count == 156
    camera.drive_focus(5000)
    assert camera.drive.count == 640


@pytest.mark.parametrize(
    ("fault", "spread"), [({"step_scatter": 0.2}, 2), ({"homing_error_counts": 3}, 3)]
)
def test_an_open_loop_lens_misses_its_mark(fault, spread):
    _, camera = opened(lens=fault)
    reached = [focus_at(camera, 100) or camera.drive.count for _ in range(300)]
    assert np.std(reached) == pytest.approx(spread, rel=0.15)


@pytest.mark.parametrize("stuck", [False, True])
def test_live_view_shows_whether_the_lens_moved(stuck):
    _, camera = opened(scene="tabletop", lens={"stuck": stuck}, still={"noise": False})
    focus_at(camera, 40)
    near = camera.preview()
    camera.drive_focus(400)
    assert (camera.preview() == near) == stuck


def test_only_exif_shows_an_ignored_aperture():
    _, camera = opened(still={"ignores_aperture": True})
    assert read_exif(camera.shoot()[0].data).f_number == 5.6
    with pytest.raises(Unsupported, match="nearest is 22"):
        camera.set_exposure(Exposure(32, 0.01, 100))


def test_hot_pixels_show_in_the_dark():
    bench, camera = opened(still={"hot_pixels": 3})
    bench.stage.place("dark")
    camera.set_exposure(Exposure(16, 2, 100))
    assert photo(camera)[tuple(camera.hot_pixels.T)].max(axis=1).min() > 0.15


def test_unplugging_for_good():
    _, camera = opened(still={"unplug_at": [1]}, replugs=False)
    camera.shoot()
    with pytest.raises(LinkLost):
        camera.shoot()
    camera.close()
    with pytest.raises(NotConnected):
        camera.open()
