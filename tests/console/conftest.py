import pytest

from tests import pages
from tests.benches import write_bench


@pytest.fixture(scope="module")
def browser(needs):
    needs(pages.CHROMIUM, "Chromium")
    with pages.chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    """The test fails if a script does, or if the page reaches for anything but the console."""
    page, faults = browser.new_page(viewport=pages.LAPTOP, reduced_motion="reduce"), []
    page.set_default_timeout(pages.PATIENCE_MS)
    page.on("pageerror", lambda error: faults.append(error.stack))
    page.on("console", lambda said: "Security Policy" in said.text and faults.append(said.text))
    yield page
    page.close()
    assert not faults


@pytest.fixture(scope="module")
def bench_file(tmp_path_factory):
    video = {"size": [128, 96], "sensor": "rgb", "speed": 0}
    return write_bench(tmp_path_factory.mktemp("bench"), paced=True, light=1.5, video=video)


@pytest.fixture(scope="module")
def address(bench_file):
    with pages.serving("console", "--config", bench_file) as address:
        yield address
