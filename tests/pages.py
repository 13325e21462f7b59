"""The console and the viewer as real processes, and their page in Chromium."""

import base64
import shutil
import subprocess
from contextlib import contextmanager

import cv2
import numpy as np
from playwright.sync_api import expect, sync_playwright

from tests.benches import running

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
LAPTOP = {"width": 1366, "height": 768}
PATIENCE_MS = 120_000


@contextmanager
def serving(*words):
    """The address that `station console` or `station view` prints."""
    with running(*words, "--port", 0, stdout=subprocess.PIPE) as process:
        yield process.stdout.readline().strip()


@contextmanager
def chromium():
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-gpu"])


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def downloaded(page, button):
    page.wait_for_timeout(120)  # Chromium drops any download after the tenth in one second.
    with page.expect_download() as download:
        press(page, button)
    return download.value.path()


def canvas_pixels(canvas):
    """uint8 (y, x, RGBA)."""
    data = base64.b64decode(canvas.evaluate("canvas => canvas.toDataURL()").partition(",")[2])
    pixels = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
    return cv2.cvtColor(pixels, cv2.COLOR_BGRA2RGBA)


class Viewer:
    """A result's picture at its fitted size. Places are (x, y) in the result's pixels."""

    def __init__(self, page, size):
        self.page, self.size = page, size
        self.canvas = page.get_by_role("img", name="Picture", exact=True)

    def picture(self):
        """float (y, x, RGB) from 0 to 255, once no better one will come."""
        expect(self.canvas).to_have_attribute("aria-busy", "false")
        pixels = canvas_pixels(self.canvas)
        x, y, width, height = cv2.boundingRect(pixels[..., 3])
        shown = pixels[y : y + height, x : x + width, :3]
        return cv2.resize(shown, self.size, interpolation=cv2.INTER_AREA).astype(float)

    def click(self, place):
        box = self.canvas.bounding_box()
        room, size = np.array([box["width"], box["height"]]), np.array(self.size)
        x, y = room / 2 + (np.add(place, 0.5) - size / 2) * min(room / size)
        self.picture()
        self.canvas.evaluate(
            "canvas => void (window.shown = new Promise("
            "(resolve) => canvas.addEventListener('shown', () => resolve())))"
        )
        self.canvas.click(position={"x": x, "y": y})
        self.page.evaluate("shown")
        return self.picture()
