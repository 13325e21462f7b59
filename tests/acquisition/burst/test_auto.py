import numpy as np
import pytest

from capture_station.config.plan import parse_plan
from capture_station.errors import BenchError, InputError
from capture_station.processing.sources import read_photo
from capture_station.processing.stack.next_shot import extend_take
from capture_station.storage.records import Choice
from capture_station.storage.take import Take
from tests.depth_ranges import between, rearrange, true_ends, two_planes

pytestmark = pytest.mark.slow

AUTO = {"shots": "auto", "exposure_s": None}
SIZE = 288, 192
LENS = {"backlash_counts": 12, "step_scatter": 0.1}


@pytest.fixture
def scene(lab):
    def make(moved, tables=None, still=(), **simulation):
        made = lab(tables, lens=LENS, still={"size": SIZE, **dict(still)}, **simulation)
        rearrange(made.camera, moved)
        return made

    return make


def test_the_ends_follow_the_scene_and_not_the_bench_file(scene):
    lab = scene(between(0.9, 1.2), {"lens": {"near_count": 40, "far_count": 200}})
    take = lab.capture(**AUTO)
    counts = take.manifest.focus_counts
    assert [counts[0], counts[-1]] == pytest.approx(true_ends(lab.camera, SIZE), abs=20)
    assert take.complete and not list(take.damage()) and 8 <= take.saved <= 10
    assert [shot.count for shot in take.shots] == sorted(shot.count for shot in take.shots)
    [choice] = take.all(Choice)
    assert sum(share for _, share in choice.depths) == pytest.approx(1, abs=0.01)


def test_a_region_leaves_the_backdrop_out(scene):
    lab = scene(two_planes(0.1, 0.9), scene="collage")
    near = lab.camera._stage.scene(SIZE).depth() < 0.5
    windows = np.lib.stride_tricks.sliding_window_view(near, (48, 48))[::4, ::4]
    y, x = 4 * np.argwhere(windows.all(axis=(2, 3)))[0] + 12
    take = lab.capture(**AUTO, region=[x / SIZE[0], y / SIZE[1], 24 / SIZE[0], 24 / SIZE[1]])
    assert take.manifest.focus_counts[0] < 80 < take.manifest.focus_counts[-1] < 150


@pytest.mark.parametrize(
    ("moved", "reason"),
    [
        (between(-0.3, -0.2), "nearer than the lens"),
        (between(1.4, 1.5), "farther than the lens"),
        (None, "Nothing in the picture came into focus"),
    ],
)
def test_a_scene_that_cannot_be_found_gets_no_guess(scene, lab, moved, reason):
    lab = scene(moved) if moved else lab(scene="flat")
    with pytest.raises(BenchError, match=reason):
        lab.capture(**AUTO)
    assert lab.camera.releases == 0 and not lab.out.exists()


def test_darker_shots_hold_highlights_that_would_clip(scene):
    take = scene(between(0.3, 0.6), lamps=True).capture(**AUTO, most_shots=12)
    darkest = min(take.shots, key=lambda shot: shot.gain)
    plain = next(s for s in take.shots if s.gain == 1 and s.focus == darkest.focus)
    assert take.saved <= 12 and darkest.gain < 0.2
    assert read_photo(take, plain).max() > 0.99 > read_photo(take, darkest).max()


def test_a_resume_shoots_the_same_list_and_one_more_shot_leaves_the_take_alone(scene, tmp_path):
    first = scene(between(0.2, 0.5), still={"unplug_at": [6]}, replugs=False)
    with pytest.raises(BenchError, match="keeps"):
        first.capture(**AUTO)
    chosen = Take(first.out).manifest.shots
    again = scene(between(0.2, 0.5))
    take = again.capture(resume=True, **AUTO)
    assert take.complete and take.manifest.shots == chosen and len(take.all(Choice)) == 1

    before = {file.name: file.read_bytes() for file in take.path.iterdir()}
    again.out = tmp_path / "more"
    extend_take(take, 7, 4, again.out)
    more = again.capture(resume=True, **AUTO)
    assert more.complete and not list(more.damage()) and more.shots[:-1] == take.shots
    added = more.shots[-1]
    assert (added.count, added.reported.f_number) == (take.manifest.focus_counts[7], 4)
    assert before == {file.name: file.read_bytes() for file in take.path.iterdir()}
    with pytest.raises(InputError, match="already"):
        extend_take(more, 7, 4, tmp_path / "twice")


@pytest.mark.parametrize(
    "keys",
    [{"shots": 8, "most_shots": 9}, {"region": [0.5, 0, 0.6, 1]}, {"region": [10, 10, 200, 200]}],
)
def test_keys_that_would_be_ignored_or_are_in_pixels_are_refused(keys):
    with pytest.raises(InputError, match=r"most_shots|region"):
        parse_plan({"kind": "stack", "shots": "auto", **keys})
