"""Both instruments are calibrated in the page, by an operator who makes mistakes."""

import re

import pytest
from playwright.sync_api import expect

from capture_station.client import connect
from tests.benches import until, write_bench
from tests.pages import press, serving

pytestmark = pytest.mark.slow

SIMULATION = {"video": {"size": [96, 64], "sensor": "rgb", "speed": 0}}
TABLES = {"lens": {"focus_steps": 9, "f_numbers": [2.2, 16]}}


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    return write_bench(tmp_path_factory.mktemp("calibrating"), TABLES, **SIMULATION)


@pytest.fixture(scope="module")
def address(file):
    with serving("console", "--config", file) as address:
        yield f"{address}#calibrate"


def shoot_up_to(page, *counts):
    for done in counts:
        press(page, "Shoot")
        expect(page.locator(".steps .done")).to_have_count(done)


def report_height(page):
    report = page.get_by_role("img", name="Report")
    return until(lambda: report.evaluate("picture => picture.naturalHeight"))


def test_the_rig_and_then_the_lens(page, browser, address, file):
    installed = file.with_name("calibration.json")
    installed.write_text("{")
    page.goto(address)
    expect(page.get_by_text("The calibration cannot be read")).to_be_visible()
    installed.unlink()
    other = browser.new_page()
    other.goto(address)
    expect(other.get_by_text("This bench is not calibrated")).to_be_visible()
    press(page, "Calibrate the light-field rig")
    press(other, "Calibrate the lens")
    expect(other.locator(".toast")).to_contain_text("another window")
    other.close()

    with connect(file, start=False) as client:
        job = client.submit({"kind": "stack", "shots": 2, "wait_s": 3000})
        press(page, "Shoot")
        expect(page.get_by_text("Waiting for the bench")).to_be_visible()
        press(page, "Cancel")
        until(lambda: not client.status()["queued"])
        client.cancel(job.id)
        client.simulate(misplaced={"chart": "dots"})
        press(page, "Shoot")
        expect(page.locator(".steps")).to_contain_text("not blank")
        client.simulate(misplaced={"chart": None})
    shoot_up_to(page, 1, 2)
    page.get_by_role("button", name="Redo").first.click()
    press(page, "Keep the earlier one")
    press(page, "Leave for now")
    expect(page.get_by_text(re.compile("^2 of 4 steps"))).to_be_visible()
    press(page, "Go on")
    shoot_up_to(page, 3, 4)
    press(page, "Finish and apply")
    rig_alone, rig_file = report_height(page), installed.read_bytes()

    page.get_by_label("Far count").fill("500")
    press(page, "Calibrate the lens")
    shoot_up_to(page, *range(1, 7))
    press(page, "Finish and apply")
    expect(page.get_by_text(re.compile("Counts 40 to 500"))).to_be_visible()
    assert report_height(page) > 2 * rig_alone
    installed.write_bytes(rig_file)
    page.reload()
    assert report_height(page) == rig_alone

    press(page, "Calibrate the lens")
    press(page, "Leave for now")
    page.once("dialog", lambda question: question.accept())
    press(page, "Discard")
    expect(page.get_by_text("Unfinished")).to_have_count(0)

    write_bench(file.parent, {**TABLES, "panel": {"cell_px": 140}}, **SIMULATION)
    press(page, "Restart the daemon")
    expect(page.get_by_text("Does not fit", exact=True)).to_be_visible()
