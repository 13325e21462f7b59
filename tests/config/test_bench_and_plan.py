from pathlib import Path

import pytest

from capture_station.config.bench import example_bench, load_bench
from capture_station.config.plan import LightFieldPlan, StackPlan, load_plan
from capture_station.errors import InputError


def written(tmp_path, text, encoding="utf-8"):
    (tmp_path / "file.toml").write_bytes(text.encode(encoding))
    return tmp_path / "file.toml"


def test_the_repository_bench_is_the_simulated_one_that_init_writes():
    path = Path(__file__).parents[2] / "station.toml"
    assert path.read_text() == example_bench()
    assert load_bench(path).simulated


def test_paths_count_from_the_bench_file(tmp_path):
    assert load_bench(written(tmp_path, 'data = "takes"')).data_folder == tmp_path / "takes"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[lens]\nfocus_step = 4", "'lens.focus_step'. Did you mean 'focus_steps'?"),
        ('[stil_camera]\ndriver = "canon"', "Did you mean 'still_camera'?"),
        ("[still_camera]", "still_camera.driver is missing"),
        ("[lens]\nnear_count = 500", "must rise"),
        ("[lens]\nf_numbers = [8, 4]", "widest aperture"),
        ('path = "elsewhere"', "unknown key 'path'"),
        ('data = ""', "give a path"),
        ("data = C:\\takes", "line 1"),
    ],
)
def test_a_mistake_in_the_bench_is_named(tmp_path, text, message):
    with pytest.raises(InputError) as refusal:
        load_bench(written(tmp_path, text))
    assert message in str(refusal.value)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("shots = 4", "kind is missing"),
        ('kind = "stak"', "Did you mean 'stack'?"),
        ('kind = "stack"\nshot = 4', "Did you mean 'shots'?"),
        ('kind = "stack"\nshots = [{focus = 1, fnumber = 4}]', "'shots[1].fnumber'. Did you"),
        ('kind = "stack"\nshots = 0', "shots = 0"),
        ('kind = "stack"\nshots = true', "shots = True"),
        ('kind = "stack"\nshots = 4\nexposure_s = "1/0"', "exposure_s = '1/0'"),
        ('kind = "stack"\nshots = 4\nexposure_s = nan', "exposure_s = nan"),
        ('kind = "lightfield"\nframes = 5\nseconds = 2', "either frames or seconds"),
        ('kind = "lightfield"\nframes = 5\nFrames = 6', "twice"),
    ],
)
def test_a_mistake_in_a_plan_is_named(tmp_path, text, message):
    with pytest.raises(InputError) as refusal:
        load_plan(written(tmp_path, text))
    assert message in str(refusal.value)


def test_a_plan_reads_the_same_as_people_type_it(tmp_path):
    text = '\r\nKind = "Stack"\r\n\r\nSHOTS = "All"\r\nf_number = "f/4"\r\nexposure_s = "1/50 s"'
    plan = load_plan(written(tmp_path, text, "utf-8-sig"))
    assert plan == StackPlan(shots="all", f_number=4, exposure_s=0.02)


def test_another_encoding_is_named(tmp_path):
    with pytest.raises(InputError, match="UTF-8"):
        load_plan(written(tmp_path, 'kind = "stack"', "utf-16"))


def test_seconds_become_frames():
    assert LightFieldPlan(seconds=2, rate_hz=25).frame_count == 50
