"""What exports may replace, and what they give away."""

import importlib
import inspect
import json
import zipfile
from pathlib import Path

import pytest
from PIL import Image, PngImagePlugin

from capture_station.errors import InputError
from capture_station.images.write import read_provenance
from capture_station.processing.export import export
from capture_station.processing.export.formats import FORMATS
from tests.fakes.results import clip_provenance, with_details

SINGLE_FILES = [
    *[("photo", name, {"focus": 0}) for name in ("a.png", "a.jpg", "a.TIF")],
    ("views", "a.ome.tif", {"frame": 10}),
    ("video", "a.mp4", {}),
    ("page", "a.html", {"frames": slice(10, 11)}),
]


@pytest.mark.parametrize(("what", "name", "options"), SINGLE_FILES)
def test_an_export_replaces_only_its_own_unchanged_output(
    field, gappy, tmp_path, what, name, options
):
    path = tmp_path / name
    export(what, field, path, **options)
    whole = path.read_bytes()
    export(what, field, path, shrink=2, **options)
    assert path.read_bytes() != whole
    middle = len(whole) // 2
    changed = whole[:middle] + bytes([whole[middle] ^ 1]) + whole[middle + 1 :]
    of_other = {key: value for key, value in options.items() if key == "focus"}
    for contents, source, asked in (
        *[(contents, field, options) for contents in (changed, whole[:-1], b"mine", b"")],
        (whole, gappy, of_other),
    ):
        path.write_bytes(contents)
        with pytest.raises(InputError, match=f"{name} already exists"):
            export(what, source, path, **asked)
        assert path.read_bytes() == contents
    assert list(tmp_path.iterdir()) == [path]


def test_a_copy_that_was_retouched_with_all_its_text_is_kept(focal, tmp_path):
    path, info = tmp_path / "a.png", PngImagePlugin.PngInfo()
    with Image.open(export("sharp", focal, path).path) as picture:
        for key, text in picture.text.items():
            info.add_text(key, text)
        picture.rotate(180).save(path, pnginfo=info)
    with pytest.raises(InputError, match="not an unchanged export"):
        export("sharp", focal, path)


def test_what_appears_during_an_export_is_kept(field, tmp_path):
    def interfere(*_):
        (tmp_path / "a.mp4").write_text("mine")

    with pytest.raises(InputError, match="already exists"):
        export("video", field, tmp_path / "a.mp4", progress=interfere)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_a_stopped_export_removes_only_its_own_files(focal, tmp_path):
    def stop(stage, done, total):
        if done == 3:
            (tmp_path / "shots" / "notes.txt").write_text("mine")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        export("aligned", focal, tmp_path / "shots", progress=stop)
    assert [path.name for path in (tmp_path / "shots").iterdir()] == ["notes.txt"]


@pytest.mark.parametrize("kind", ["focal", "field"])
@pytest.mark.parametrize("other", ["d.tif", "D.TIF", "link/d.tif", "link/../out/d.tif"])
def test_two_outputs_may_not_name_one_file(request, tmp_path, kind, other):
    (out := tmp_path / "out").mkdir()
    (out / "link").symlink_to(out)
    with pytest.raises(InputError, match="are one file"):
        export("depth", request.getfixturevalue(kind), out / "d.tif", confidence=out / other)
    assert [path.name for path in out.iterdir()] == ["link"]


def test_no_export_names_a_folder(focal, field, gappy_take, home, tmp_path):
    notes = [f"{home}/shots/shots.csv gives no f/2.8.", "/home/alice/x/codes.csv was assumed."]
    stack_metric = {
        "near_dioptres": 2,
        "dioptres_per_step": 0.1,
        "focal_px": 99,
        "blur_per_step": 1,
    }
    field_metric = {"focus_dioptres": 1, "dioptres_per_px": 0.1, "focal_px": 99}
    sources = {
        "stack": with_details(focal, home / "noted", notes=notes, metric=stack_metric),
        "lightfield": with_details(field, home / "noted-field", notes=notes, metric=field_metric),
        "take": gappy_take,
    }
    suffixes = {"cloud": ".ply", "video": ".mp4", "page": ".html", "frames": ".ome.tif"}
    suffixes |= dict.fromkeys(["stack", "aligned", "views", "hci"], "")
    small = {"focus": 1, "shrink": 4, "method": "preview", "frame": None}
    for what, entry in FORMATS.items():
        for kind, source in sources.items():
            if (allowed := entry.options(kind)) is not None:
                options = {name: value for name, value in small.items() if name in allowed}
                export(
                    what, source, tmp_path / f"{kind}-{what}{suffixes.get(what, '.png')}", **options
                )
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert len(files) > 80
    for path in [*files, focal.preview, field.preview]:
        assert b"alice" not in path.read_bytes(), path
    assert "shots.csv gives no f/2.8." in (tmp_path / "stack-page.html").read_text()


@pytest.mark.parametrize("source", ["/home/alice/takes/beetle", r"C:\Users\alice\beetle"])
def test_a_result_of_format_1_gives_no_folder_away(tmp_path, source):
    zipfile.ZipFile(Path(__file__).parents[2] / "stored" / "format_1.zip").extractall(tmp_path)
    manifests = list(tmp_path.rglob("result.json"))
    assert len(manifests) >= 2
    for index, file in enumerate(manifests):
        file.write_text(json.dumps(json.loads(file.read_text()) | {"source": source}))
        path = export("photo", file.parent, tmp_path / f"{index}.jpg", focus=0).path
        assert read_provenance(path)["source"] == "beetle"
        assert b"alice" not in path.read_bytes()


def test_a_lost_frame_is_not_passed_off_as_filmed(gappy, gappy_take, tmp_path):
    done = export("photo", gappy, tmp_path / "a.png", frame=26, focus=0)
    assert read_provenance(done.path)["filmed"] is False and "not filmed" in done.notes[0]
    for name, source, options, lost in (
        ("all.mp4", gappy, {}, [26]),
        ("some.mp4", gappy, {"frames": slice(24, 26)}, []),
        ("take.mp4", gappy_take, {"frames": slice(25, 28), "method": "preview"}, [26]),
    ):
        said = clip_provenance(export("video", source, tmp_path / name, **options).path)
        assert (said["filmed"], said["not_filmed"], said["simulated"]) == (not lost, lost, True)


@pytest.mark.parametrize(
    ("what", "kind", "name", "options", "message"),
    [
        ("views", "field", "views", {"frame": 3}, "no frame 3. It holds 8, from 10 to 17"),
        ("views", "field", "views.tif", {}, r"ending in \.ome\.tif"),
        ("views", "field", "a.ome.tif", {"frames": slice(40, 50)}, "none of the 8 frames"),
        ("views", "focal", "views", {}, "needs a light-field result"),
        ("photo", "field", "a.png", {"focus": 0, "f_number": 2.8}, "Use --aperture"),
        ("photo", "field", "a.png", {"focus": float("nan")}, "beyond the picture"),
        ("photo", "field", "a.png", {"focus": 0, "viewpoint": (9, 0)}, "outside the 5x5"),
        ("photo", "field", "a.png", {"focus": 0, "region": (90, 0, 9, 9)}, "not within"),
        ("photo", "field", "a.png", {"focus": 0, "shrink": 3}, "Cannot shrink by 3"),
        ("photo", "focal", "a.png", {}, "needs --focus"),
        ("sharp", "focal", "a.jpg", {"linear": True}, "always sRGB"),
        ("sharp", "focal", "a.gif", {}, "names no picture format"),
        ("stack", "focal", "all", {"bits": 32}, "cannot hold 32 bits"),
        ("depth", "field", "a.jpg", {}, r"End the name in \.tif"),
        ("depth", "focal", "a.tif", {"metres": True}, "no calibration"),
        ("cloud", "field", "a.ply", {}, "no calibration"),
        ("video", "field", "a.avi", {}, r"End the name in \.mp4"),
        ("video", "field", "a.mp4", {"focus": 1e9}, "beyond the picture"),
        ("video", "field", "a.mp4", {"move": "focus", "aperture": 1}, "pinhole"),
        ("video", "field", "a.mp4", {"focus_to": 1}, "Add --move focus"),
        ("video", "field", "a.mp4", {"follow": (97, 5)}, "not within"),
        ("video", "field", "a.mp4", {"shrink": 64}, "cannot be 2x1"),
        ("video", "focal", "a.mp4", {"move": "orbit"}, "focus, aperture"),
        ("quilt", "field", "a.png", {"tiles": (0, 6)}, "cannot have 0x6"),
        ("gif", "field", "a.gif", {}, "no export called 'gif'"),
    ],
)
def test_bad_requests_leave_nothing(request, tmp_path, what, kind, name, options, message):
    with pytest.raises(InputError, match=message):
        export(what, request.getfixturevalue(kind), tmp_path / name, **options)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("what", FORMATS)
def test_the_table_lists_the_options_that_each_module_takes(what):
    module = importlib.import_module(f"capture_station.processing.export.{what}")
    for kind in ("stack", "lightfield", "take"):
        listed, function = FORMATS[what].options(kind), getattr(module, f"from_{kind}", None)
        assert (listed is None) == (function is None)
        if function:
            taken = list(inspect.signature(function).parameters)[2:]
            if taken[-1:] == ["move"]:
                taken += inspect.signature(module.LightFieldMove).parameters
            assert set(taken) == set(listed) - {"region", "shrink", "bits", "linear"}
