"""An operator's day on the simulated bench, judged by what the page shows."""

import os
import re
import signal

import av
import cv2
import numpy as np
import pytest
from playwright.sync_api import expect

from capture_station.client import connect
from capture_station.config.plan import load_plan
from capture_station.images.read import read_picture
from capture_station.processing.sources import open_result
from capture_station.processing.stack import reconstruct
from capture_station.storage.take import Take
from tests.benches import until
from tests.fakes import stacks
from tests.pages import Viewer, canvas_pixels, downloaded, press, serving

pytestmark = pytest.mark.slow

MARKUP = '<img src=x onerror="document.title=1"><b>bold</b>'


def sharpness(picture, where):
    return abs(cv2.Laplacian(picture[..., 1].astype(float), -1))[where].mean()


def near_and_far(depth):
    """For each, where things lie, and the place that is deepest within them."""
    for where in (depth <= np.quantile(depth, 0.12), depth >= np.quantile(depth, 0.7)):
        inset = cv2.distanceTransform(np.pad(where, 1).astype(np.uint8), cv2.DIST_L2, 3)[1:-1, 1:-1]
        yield inset > 1.5, np.unravel_index(inset.argmax(), inset.shape)[::-1]


def assert_clicks_refocus(viewer, depth, gain):
    (near, near_place), (far, far_place) = near_and_far(depth)
    on_far, on_near = viewer.click(far_place), viewer.click(near_place)
    assert sharpness(on_near, near) > gain * sharpness(on_far, near)
    assert sharpness(on_far, far) > gain * sharpness(on_near, far)
    return on_near, near, far


def fill(page, **fields):
    for label, value in fields.items():
        page.get_by_label(re.compile(f"^{label}")).fill(str(value))


def open_capture(page, address, kind):
    page.goto(f"{address}#capture")
    page.get_by_role("radio", name=kind).check()
    expect(page.locator(".figures")).to_contain_text("shots" if kind == "Stack" else "frames")


def reconstruct_and_open(page, bench_file, name):
    page.locator(".job", has_text=name).get_by_role("link", name="Show take").click()
    press(page, "Reconstruct")
    expect(page.get_by_role("progressbar")).to_be_visible()
    page.get_by_role("link", name="Open result").click()
    [folder] = bench_file.parent.glob(f"data/*{name}-result")
    return open_result(folder)


def test_a_stack_from_marking_its_range_to_refocusing_it(page, address, bench_file):
    open_capture(page, address, "Stack")
    for count, mark in ((50, "Mark near"), (470, "Mark far")):
        page.get_by_role("slider", name="Focus").fill(str(count))
        press(page, mark)
    fill(page, Name="flowers", Shots=6)
    expect(page.locator(".shot")).to_have_count(6)
    plan = load_plan(downloaded(page, "Save plan"))
    assert (plan.name, plan.shots, plan.near_count, plan.far_count) == ("flowers", 6, 50, 470)
    page.reload()
    expect(page.get_by_label("Far count")).to_have_value("470")
    press(page, "Start")
    expect(page.locator(".strip img").first).to_have_js_property("naturalWidth", 192)

    result = reconstruct_and_open(page, bench_file, "flowers")
    assert Take(result.source).manifest.focus_counts[::44] == [50, 470]
    viewer = Viewer(page, result.size)
    viewer.picture()
    wide, _, far = assert_clicks_refocus(viewer, result.depth(), gain=1.3)
    expect(page.locator(".plot .cells")).to_be_visible()
    page.get_by_role("slider", name="Aperture").press("End")
    assert sharpness(viewer.picture(), far) > 1.3 * sharpness(wide, far)


def test_a_light_field_from_filming_it_to_exporting_a_clip(page, address, bench_file):
    open_capture(page, address, "Light field")
    fill(page, Name="film", Frames=30)
    press(page, "Start")
    result = reconstruct_and_open(page, bench_file, "film")
    viewer = Viewer(page, result.shape[1::-1])
    viewer.picture()
    _, near, _ = assert_clicks_refocus(viewer, result.disparity(), gain=1.15)

    page.get_by_role("slider", name="Aperture").press("Home")
    viewer.canvas.hover()
    page.mouse.down()
    page.mouse.move(1000, viewer.canvas.bounding_box()["height"] / 2 + 100)
    page.mouse.up()
    shown = viewer.picture() / 255
    misses = [abs(shown**2.2 - result.view(None, 2, column))[near].mean() for column in range(5)]
    assert np.argmin(misses) == 4

    timeline = page.get_by_role("slider", name="Frame")
    press(page, "Play")
    expect(timeline).not_to_have_value("0")
    timeline.press("End")
    expect(page.get_by_role("button", name="Play")).to_be_visible()
    with av.open(str(downloaded(page, "Export clip"))) as clip:
        frames = [frame.to_ndarray(format="rgb24") for frame in clip.decode(video=0)]
    assert len(frames) == 30
    assert abs(frames[-1] - viewer.picture()).mean() < 10


def test_live_view_follows_the_controls_and_the_bench_is_let_go(page, address, bench_file):
    page.goto(address)
    expect(page.get_by_text("Simulated bench")).to_be_visible()
    live = page.get_by_role("img", name="Live view")

    def share_of(colour):
        return (canvas_pixels(live)[..., :3] == colour).all(axis=2).mean()

    page.get_by_label("Focus peaking").check()
    page.get_by_role("slider", name="Focus").fill("0")
    expect(page.get_by_text("In your hands")).to_be_visible()
    page.get_by_label("Shutter").select_option(label="0.5 s")
    press(page, "Test shot")
    expect(page.get_by_text("Test shot: f/2.2, 0.5 s")).to_be_visible()
    assert share_of((255, 32, 64)) > 0.3
    page.get_by_label("Shutter").select_option(label="1/250 s")
    page.get_by_role("slider", name="Focus").fill("400")
    until(lambda: share_of((255, 32, 64)) < 0.05 and share_of((64, 255, 96)) > 0.01)

    page.get_by_role("radio", name="Video camera").check()
    expect(page.get_by_text("In step")).to_be_visible()
    assert 0 < page.locator(".code .open").count() < 25
    page.get_by_label("Light-field preview").check()
    expect(page.get_by_text("Live, refocused")).to_be_visible()
    page.goto("about:blank")
    with connect(bench_file, start=False) as client:
        until(lambda: client.status()["state"] == "idle")


def test_a_run_outlives_an_abort_a_reload_and_a_killed_daemon(page, address, bench_file):
    open_capture(page, address, "Stack")
    fill(page, **{"Name": MARKUP, "Notes": MARKUP, "Shots": "all", "Focus steps": 10})
    page.get_by_role("combobox", name="Aperture").select_option("16")
    fill(page, Shutter=0.5)
    press(page, "Start")
    job = page.locator(".job", has_text=MARKUP)
    expect(job.locator(".strip img").first).to_be_visible()
    press(page, "Pause")
    page.reload()
    expect(job).to_contain_text("paused")
    press(page, "Abort")
    job.get_by_role("link", name="Show take").click()
    expect(page.locator("aside h1")).to_have_text(MARKUP)
    expect(page.locator("aside .notes")).to_have_text(MARKUP)
    expect(page.locator("b, img[src=x]")).to_have_count(0)

    press(page, "Resume")
    expect(page.get_by_role("progressbar")).to_be_visible()
    with connect(bench_file, start=False) as client:
        [folder] = client.jobs()[-1].takes
        os.kill(client.status()["pid"], signal.SIGKILL)
    press(page, "Start the daemon")
    expect(page.get_by_text(re.compile("^10 of 10, "))).to_be_visible()
    until(lambda: Take(folder).complete)


def test_the_viewer_alone_shows_maps_wipes_and_saves_what_it_shows(page, tmp_path):
    (tmp_path / "shots").mkdir()
    shots = stacks.write_folder(tmp_path / "shots", stacks.TWO_APERTURES)
    result = reconstruct(shots, tmp_path / "result", method="spline", align=False)
    with serving("view", result.path) as address:
        page.goto(address)
        viewer = Viewer(page, result.size)
        page.get_by_role("slider", name="Focus").fill("3")
        assert abs(viewer.picture() - result.photo(3, bits=8)).mean() < 3

        page.keyboard.press("d")
        page.keyboard.press("w")
        shown, middle = viewer.picture(), result.size[0] // 2
        nearest_shot = result.shot(result.settings.index((4, 2)), bits=8)
        assert abs(shown - nearest_shot)[:, middle:].mean() < 3
        redness = (shown[..., 0] - shown[..., 2])[:, :middle]
        assert np.corrcoef(redness.ravel(), result.depth()[:, :middle].ravel())[0, 1] < -0.7
        assert abs(read_picture(downloaded(page, "Download")).native - shown).mean() < 6

        page.reload()
        np.testing.assert_array_equal(viewer.picture(), shown)
        page.keyboard.press("+")
        height, width, _ = read_picture(downloaded(page, "Download")).native.shape
        assert width < 0.8 * result.size[0] and height < 0.8 * result.size[1]

        asked = []
        page.route("**/picture?*", lambda route: asked.append(route))
        for focus in range(5, 12):
            page.get_by_role("slider", name="Focus").fill(str(focus))
        until(lambda: page.evaluate("1") and any("focus=5&" in r.request.url for r in asked))
        with page.expect_request("**/picture?*") as following:
            asked[-1].continue_()
        assert "focus=11&" in following.value.url
        page.unroute_all(behavior="ignoreErrors")
