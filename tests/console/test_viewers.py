"""The two viewers, in the console and on an exported page, judged by what Chromium shows."""

import re
import zipfile

import numpy as np
import pytest
import tifffile
from playwright.sync_api import expect

from capture_station.images.write import read_provenance
from capture_station.processing import lightfield, stack
from capture_station.processing.export import export
from station_reconstruction.common import to_srgb
from tests.fakes import light_fields, stacks
from tests.fakes.results import FAR, NEAR, VIEWS, clip_provenance, played, sharpness, with_details
from tests.pages import Viewer, downloaded, press, serving

pytestmark = pytest.mark.slow

MARKUP = '</script><img src=x onerror="document.title=1">'


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("viewers")


@pytest.fixture(scope="module")
def focal(folder):
    """Its lens opens to f/1.4, and was shot at f/2 and f/8."""
    take = stacks.write_take(folder / "shots", stacks.TWO_APERTURES)
    made = stack.reconstruct(take, folder / "made", method="spline", align=False)
    left_out = [{"file": "IMG_7.JPG", "reason": "it shows another scene"}]
    lens = [1.4, 2, 2.2, 2.8, 4, 5.6, 8, 16]
    return with_details(made, folder / "focal", f_numbers=lens, notes=[MARKUP], left_out=left_out)


@pytest.fixture(scope="module")
def field(folder):
    """Frame 26 was lost."""
    take = light_fields.start_take(folder / "film")
    light_fields.add_segment(take, VIEWS[..., :1], 54, lost=[26])
    asked = {"method": "demultiplex", "frames": slice(23, 29), "exact": True}
    return lightfield.reconstruct(take, folder / "field", **asked)


@pytest.fixture(scope="module")
def stack_address(focal):
    with serving("view", focal.path) as address:
        yield address


@pytest.fixture(scope="module")
def field_address(field):
    with serving("view", field.path) as address:
        yield address


def opened(page, address, size):
    page.goto(address)
    viewer = Viewer(page, size)
    viewer.picture()
    return viewer


def offline(page, path, size):
    """The test fails if the page asks for anything but itself."""
    page.context.set_offline(True)
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    viewer = opened(page, path.as_uri(), size)
    assert [url for url in asked if not url.startswith("data:")] == [path.as_uri()]
    return viewer


def slider(page, name):
    return page.get_by_role("slider", name=name)


def exported(page, label, suffix):
    page.get_by_label("What to export").select_option(label=label)
    return named(downloaded(page, "Export"), suffix)


def clip(page, label):
    page.get_by_label("Camera move").select_option(label=label)
    return downloaded(page, "Export clip")


def named(path, suffix):
    return path.rename(path.with_name(path.name + suffix))


def ends_of(depth):
    """A near and a far place, each with the part of the picture that shares its depth."""
    for wanted in np.quantile(depth, [0.06, 0.9]):
        where = abs(depth - wanted) < 0.8
        ys, xs = (sliding(where) == sliding(where).max()).nonzero()
        yield (xs[len(xs) // 2] + 5, ys[len(ys) // 2] + 5), where


def sliding(where):
    return np.lib.stride_tricks.sliding_window_view(where, (11, 11)).sum((2, 3))


def test_the_aperture_has_the_lenss_stops_and_renders_what_it_says(page, stack_address, focal):
    opened(page, stack_address, focal.size)
    aperture, warning = slider(page, "Aperture"), page.get_by_text("Extrapolated")
    expect(aperture).to_have_attribute("aria-valuetext", "f/2")
    expect(warning).to_be_hidden()
    for f_number in focal.f_numbers[2:]:
        with page.expect_request(re.compile(rf"picture\?.*f_number={f_number:g}&")):
            aperture.press("ArrowRight")
        expect(aperture).to_have_attribute("aria-valuetext", f"f/{f_number:g}")
    page.locator(".plot .grid").click(position={"x": 150, "y": 47})
    expect(aperture).to_have_attribute("aria-valuetext", "f/4")
    aperture.press("Home")
    expect(warning).to_be_visible()
    said = read_provenance(named(downloaded(page, "Download"), ".png"))
    assert (said["f_number"], said["extrapolated"], said["source"]) == (1.4, True, "shots")


def test_a_click_on_all_sharp_refocuses(page, stack_address, focal):
    viewer = opened(page, stack_address, focal.size)
    (place, _), (_, far) = ends_of(focal.depth())
    page.get_by_role("radio", name="All sharp").check()
    everything = viewer.picture()
    assert sharpness(viewer.click(place), far) < 0.7 * sharpness(everything, far)
    expect(page.get_by_role("radio", name="Photo")).to_be_checked()


def test_notes_and_left_out_shots_are_shown_as_text(page, stack_address, focal):
    page.set_viewport_size({"width": 1024, "height": 640})
    opened(page, stack_address, focal.size)
    press(page, "1 left out")
    expect(page.get_by_text("Left out: IMG_7.JPG. It shows another scene.")).to_be_in_viewport()
    expect(page.get_by_text(MARKUP)).to_be_visible()


@pytest.mark.parametrize(("focus", "advice"), [(3, None), (4.5, "step 4.5")])
def test_advice_names_no_unknown_aperture_and_no_step_that_was_shot(page, tmp_path, focus, advice):
    pictures = np.array([stacks.photo(*setting) for setting in stacks.FOCUS_ONLY], np.float32)
    made = stack.reconstruct(pictures, settings=[0, 3, 6, 9, 12], method="spline", align=False)
    result = with_details(made, tmp_path / "result", quality=[30, [focus, 2.2]])
    offline(page, export("page", result, tmp_path / "a.html", shrink=2).path, result.size)
    expect(page.locator("dt:text('Best next shot') + dd")).to_have_text([advice] if advice else [])
    expect(page.locator("aside")).not_to_contain_text("f/")


def test_a_stacks_exports_are_offered(page, stack_address, focal):
    opened(page, stack_address, focal.size)
    depth = tifffile.imread(exported(page, "Depth (float TIFF)", ".tif"))
    assert np.array_equal(depth, focal.depth())
    assert len(zipfile.ZipFile(exported(page, "Aligned shots (ZIP)", ".zip")).namelist()) == 8
    for label in page.get_by_label("What to export").locator("option").all_inner_texts():
        assert exported(page, label, "").stat().st_size > 5000, label


def test_a_light_fields_exports_are_offered(page, field_address, field):
    opened(page, field_address, field.shape[1::-1])
    slider(page, "Frame").fill("3")
    expect(page.get_by_text("Not filmed")).to_be_visible()
    assert read_provenance(named(downloaded(page, "Download"), ".png"))["filmed"] is False
    said = read_provenance(exported(page, "Looking Glass quilt (PNG)", ".png"))
    assert (said["frame"], said["filmed"]) == (26, False)
    for label in page.get_by_label("What to export").locator("option").all_inner_texts():
        assert exported(page, label, "").stat().st_size > 3000, label
    for label in ("Open the aperture", "Orbit the viewpoint", "Depth in colour"):
        assert clip_provenance(clip(page, label))["filmed"] is False


def test_space_plays_after_a_slider_was_touched(page, field_address, field):
    opened(page, field_address, field.shape[1::-1])
    for name in ("Focus", "Aperture", "Frame"):
        slider(page, name).click()
        for label in ("Pause", "Play"):
            page.keyboard.press("Space")
            expect(page.get_by_role("button", name=label)).to_be_visible()


def test_the_focus_moves_in_a_clip_though_the_viewer_is_at_a_pinhole(page, field_address, field):
    viewer = opened(page, field_address, field.shape[1::-1])
    slider(page, "Aperture").press("Home")
    first, *_, last = played(clip(page, "Pull focus, near to far"))
    assert sharpness(first, NEAR) > 2 * sharpness(last, NEAR)
    page.get_by_label("Camera move").select_option(label="Focus follows the clicked thing")
    press(page, "Export clip")
    expect(page.get_by_text("Click the thing to follow first.")).to_be_visible()
    viewer.click((20, 20))
    last = played(downloaded(page, "Export clip"))[-1]
    assert sharpness(last, NEAR) > 2 * sharpness(last, FAR)


def test_a_click_on_a_stacks_page_makes_that_thing_sharp(page, focal, tmp_path):
    viewer = offline(page, export("page", focal, tmp_path / "a.html").path, focal.size)
    (near_place, near), (far_place, far) = ends_of(focal.depth())
    on_far, on_near = viewer.click(far_place), viewer.click(near_place)
    assert sharpness(on_near, near) > 1.5 * sharpness(on_far, near)
    assert sharpness(on_far, far) > 1.5 * sharpness(on_near, far)
    slider(page, "Aperture").press("End")
    focus = float(slider(page, "Focus").input_value())
    assert abs(viewer.picture() - focal.photo(focus, 16, bits=8)).mean() < 4
    expect(page.get_by_text(MARKUP)).to_be_visible()
    expect(page.get_by_role("button", name=re.compile("Download|Export"))).to_have_count(0)


def test_a_light_fields_page_refocuses_looks_around_and_plays(page, field, tmp_path):
    viewer = offline(page, export("page", field, tmp_path / "a.html").path, field.shape[1::-1])
    on_near, on_far = viewer.click((20, 20)), viewer.click((75, 20))
    assert sharpness(on_near, NEAR) > 2 * sharpness(on_far, NEAR)
    assert abs(on_far - 255 * to_srgb(field.photo(23, 1)))[4:-4, 4:-4].mean() < 2
    slider(page, "Aperture").press("Home")
    for _ in range(9):
        viewer.canvas.press("Shift+ArrowRight")
    misses = [abs(viewer.picture() - 255 * to_srgb(field.view(23, 2, c))).mean() for c in range(5)]
    assert np.argmin(misses) == 4
    page.keyboard.press("Space")
    expect(slider(page, "Frame")).not_to_have_value("0")
