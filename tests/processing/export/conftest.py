import pytest

from capture_station.processing import lightfield, stack
from tests.fakes import light_fields, stacks
from tests.fakes.results import VIEWS


@pytest.fixture(scope="package")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("alice")


@pytest.fixture(scope="package")
def focal(home):
    take = stacks.write_take(home / "shots", stacks.TWO_APERTURES)
    return stack.reconstruct(take, home / "focal", method="spline", align=False)


@pytest.fixture(scope="package")
def field(home):
    folder = light_fields.write_folder(home / "frames", VIEWS)
    asked = {"method": "demultiplex", "frames": slice(10, 18), "exact": True}
    return lightfield.reconstruct(folder, home / "field", **asked)


@pytest.fixture(scope="package")
def gappy_take(home):
    """Frame 26 is lost."""
    take = light_fields.start_take(home / "film")
    return light_fields.add_segment(take, light_fields.plane(), 52, lost=[26])


@pytest.fixture(scope="package")
def gappy(home, gappy_take):
    asked = {"method": "preview", "frames": slice(24, 28)}
    return lightfield.reconstruct(gappy_take, home / "gappy", **asked)
