import pytest

from capture_station.processing.stack import reconstruct
from tests.fakes.stacks import TWO_APERTURES, write_take


@pytest.fixture(scope="session")
def result(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stack")
    take = write_take(folder / "take", TWO_APERTURES)
    return reconstruct(take, folder / "result", method="spline", align=False)
