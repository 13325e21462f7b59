"""The console shows what is true, and not green, when something has gone wrong."""

import os
import re
import shutil
import signal
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from capture_station.client import connect
from capture_station.config.plan import load_plan
from capture_station.console.wording import for_page
from capture_station.processing import lightfield, stack
from capture_station.storage.take import Take
from tests import pages
from tests.benches import FEW_SHOTS, until, write_bench
from tests.fakes import stacks
from tests.pages import downloaded, press

pytestmark = pytest.mark.slow

SIMULATION = {"video": {"size": [96, 64], "sensor": "mono", "speed": 0, "lost_frames": [70, 71]}}
WAITING = {**FEW_SHOTS, "wait_s": 3000}


@pytest.fixture(scope="module")
def console(tmp_path_factory):
    file = write_bench(tmp_path_factory.mktemp("console"), **SIMULATION)
    with pages.serving("console", "--config", file) as address:
        yield SimpleNamespace(file=file, address=address, data=file.parent / "data")


@pytest.fixture
def client(console):
    with connect(console.file, start=False) as client:
        yield client
        for job in client.jobs():
            if not job.ended:
                client.cancel(job.id)


def show(page, console, screen):
    page.goto("about:blank")
    page.goto(f"{console.address}#{screen}")


def plan_stack(page, console):
    show(page, console, "capture")
    page.get_by_role("radio", name="Stack").check()
    expect(page.locator(".figures")).to_contain_text("shots")


def aside(page):
    return page.locator("aside")


def test_messages_lose_their_folders_backticks_and_commands():
    said = (
        "/home/a/data/take keeps 2. `station resume` with that folder finishes it. Use f/2.8, `x`."
    )
    assert for_page(said) == "take keeps 2. Resume, under Takes, finishes it. Use f/2.8, “x”."
    assert for_page("C:\\lab\\data\\take needs 1/100 s") == "take needs 1/100 s"


def test_a_take_that_is_damaged_reused_or_gone(page, console, client):
    take = client.capture(FEW_SHOTS, console.data / "vase").out
    stack.reconstruct(take, console.data / "vase-result", method="spline")
    client.capture({**FEW_SHOTS, "shots": 2}, console.data / "other")
    show(page, console, "takes/vase")
    card = page.locator(".take", has_text="vase")
    expect(card).to_contain_text("Reconstructed")
    first_picture = card.locator("img").get_attribute("src")

    shutil.rmtree(take)
    expect(aside(page)).to_contain_text("vase is gone")
    expect(aside(page).get_by_role("button")).to_have_count(0)

    client.capture({**FEW_SHOTS, "exposure_s": 0.005}, take)
    expect(card).to_contain_text("Result outdated")
    assert card.locator("img").get_attribute("src") != first_picture
    stack.reconstruct(take, console.data / "vase-result-2", method="spline")
    expect(aside(page).get_by_role("link")).to_have_text(["Open result", "vase-result"])

    (take / "shot_0001.dng").write_bytes(b"cut")
    expect(card).to_contain_text("Damaged")
    expect(aside(page)).to_contain_text("shot_0001.dng is cut short")


def test_a_wrong_mode_dial_is_told_on_start_and_on_resume(page, console, client):
    client.capture({**FEW_SHOTS, "name": "dial"}, take := console.data / "dial")
    index = take / "index.jsonl"
    index.write_text("".join(index.read_text().splitlines(keepends=True)[:3]))
    client.simulate(still={"wrong_mode": True})
    try:
        show(page, console, "takes/dial")
        press(page, "Resume")
        expect(aside(page)).to_contain_text("Turn it to M")
        client.submit({**FEW_SHOTS, "name": "nothing"})
        show(page, console, "capture")
        job = page.locator(".job", has_text="nothing")
        expect(job).to_contain_text("Turn it to M")
        expect(job.get_by_role("link")).to_have_count(0)
    finally:
        client.simulate(still={"wrong_mode": False})


def test_a_film_with_gaps_or_half_a_result_is_not_green(page, console, client):
    plan = {"kind": "lightfield", "frames": 100, "name": "gaps"}
    take = client.capture(plan, console.data / "gaps").out
    show(page, console, "capture")
    expect(page.locator(".job", has_text="gaps")).to_contain_text(re.compile("Has gaps.*2 cannot"))
    lightfield.reconstruct(take, f"{take}-result", method="preview", frames=slice(5))
    show(page, console, "takes/gaps")
    expect(page.locator(".take", has_text="gaps")).to_contain_text("5 of 100 frames")
    expect(page.get_by_role("button", name="Continue")).to_be_visible()


def test_a_double_click_starts_or_cancels_one_plan(page, console, client):
    for name in ("first", "second"):
        client.submit({**WAITING, "name": name})
    plan_stack(page, console)
    page.get_by_role("button", name="Add to queue").dblclick(delay=150)
    until(lambda: client.status()["queued"] == 2)
    page.locator(".job", has_text="second").get_by_role("button").dblclick(delay=600)
    expect(page.locator(".job", has_text="second")).to_contain_text("cancelled")
    assert sum(not job.ended for job in client.jobs()) == 2


def test_the_plan_form_hides_no_mistake_and_fits_a_small_screen(page, console, client):
    page.set_viewport_size({"width": 1024, "height": 640})
    show(page, console, "bench")
    page.get_by_role("radio", name="Still camera").check()
    page.get_by_label("Shutter").select_option(label="1/100 s")
    expect(page.get_by_text("In your hands")).to_be_visible()
    page.get_by_role("link", name="Capture").click()
    page.get_by_role("radio", name="Stack").check()
    expect(page.get_by_role("button", name="Start")).to_be_in_viewport(ratio=1)
    press(page, "As on Bench")
    page.get_by_role("combobox", name="Aperture").select_option("8")
    assert load_plan(downloaded(page, "Save plan")).exposure_s == pytest.approx(0.132)

    page.get_by_label("Far count").fill("4-00")
    expect(page.locator(".cost")).to_contain_text("far_count")
    page.get_by_label("Far count").fill("30")
    press(page, "Save plan")
    expect(page.locator(".toast")).to_contain_text("must rise")
    press(page, "Automatic")
    expect(page.locator(".figures")).to_contain_text("≤ 16")


def test_one_button_finds_the_scene_and_another_adds_a_shot(page, console, client):
    plan_stack(page, console)
    page.get_by_label("Name").fill("found")
    page.get_by_label("Reconstruct when captured").check()
    press(page, "Start")
    expect(page.locator(".grid .depths")).to_be_visible()
    job = page.locator(".job", has_text="found")
    expect(job).to_contain_text("finished")
    first = Take(client.jobs()[-1].out)
    expect(page.locator(".grid .shot")).to_have_count(first.saved)
    job.get_by_role("link", name="Show take").click()
    press(page, "One more shot")
    expect(aside(page)).to_contain_text(f"{first.saved + 1} of {first.saved + 1}")
    expect(aside(page).get_by_role("link", name="Open result")).to_be_visible()


def test_a_folder_of_photos_is_imported_and_reconstructed(page, console, tmp_path):
    (tmp_path / "beetle").mkdir()
    stacks.write_folder(tmp_path / "beetle")
    show(page, console, "takes")
    page.locator("input[type=file]").first.set_input_files(tmp_path / "beetle")
    expect(aside(page).locator("h1")).to_contain_text("beetle")
    press(page, "Reconstruct")
    expect(page.locator(".take", has_text="beetle")).to_contain_text("Reconstructed")


def test_plain_video_and_patterns_are_planned_too(page, console, client):
    show(page, console, "capture")
    page.get_by_role("radio", name="Patterns").check()
    page.get_by_label("Patterns, in").fill("../elsewhere")
    expect(page.locator(".cost")).to_contain_text("outside the bench's data folder")
    page.get_by_role("radio", name="Video").check()
    page.get_by_label("Frames").fill("7")
    press(page, "Start")
    expect(page.locator(".job").first).to_contain_text("Video: 7 of 7 frames")


def test_each_window_has_its_camera_and_the_panel_alone_is_blamed(page, browser, console, client):
    other = browser.new_page()
    other.goto(f"{console.address}#bench")
    expect(other.get_by_role("img", name="Live view")).to_be_visible()
    show(page, console, "capture")
    page.get_by_role("radio", name="Light field").check()
    expect(page.get_by_text("In step")).to_be_visible()
    page.get_by_label("Frames").fill("100000")
    press(page, "Start")
    expect(page.get_by_text(re.compile("^Capturing [1-9]"))).to_be_visible()
    expect(page.get_by_text("In step")).to_be_visible()
    client.simulate("unplug_modulator")
    expect(page.locator(".job").first).to_contain_text("failed")
    assert client.jobs()[-1].error["device"] == "modulator"
    expect(other.locator(".device", has_text="Video camera")).not_to_contain_text("fault")
    other.close()


def test_a_hung_camera_a_changed_bench_file_and_a_dead_daemon(page, console, client):
    show(page, console, "bench")
    before = client.status()["instance"]
    write_bench(console.file.parent, still={"hang_at": 0}, **SIMULATION)
    with page.expect_navigation():
        press(page, "Restart the daemon")
    assert client.status()["instance"] != before
    press(page, "Test shot")
    until(lambda: client.status()["hold"] and (client.status()["step_s"] or 0) > 2)
    press(page, "Stop")
    expect(page.locator(".device", has_text="Still camera")).to_contain_text("hung")
    write_bench(console.file.parent, {"lens": {"travel_counts": 900}}, **SIMULATION)
    press(page, "Restart the daemon")
    expect(page.get_by_role("slider", name="Focus")).to_have_attribute("max", "900")
    expect(page.locator(".device", has_text="Still camera")).to_contain_text("ready")

    page.get_by_role("link", name="Capture").click()
    os.kill(until(client.status)["pid"], signal.SIGKILL)
    expect(page.get_by_text("What was queued is safe")).to_be_visible()
    press(page, "Start the daemon")
    until(client.status)
