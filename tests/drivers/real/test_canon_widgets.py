"""Against the widget lists of real bodies."""

import re

import pytest

from station_drivers.canon import widgets
from station_drivers.canon.widgets import Widget
from station_drivers.errors import Unsupported


@pytest.fixture
def dump(shared_data):
    def read(body):
        text = (shared_data / "canon_config_dumps" / f"canon-{body}.txt").read_text(
            "utf-8", "replace"
        )
        found = {}
        for block in re.split(r"^/main/\w+/", text, flags=re.M)[1:]:
            if value := re.search(r"^\s*Current: ?(.*)", block, re.M):
                choices = re.findall(r"^\s*Choice: \d+ (.*)", block, re.M)
                found[block.split("\n")[0].strip()] = Widget(value[1], tuple(choices))
        return found

    return read


@pytest.mark.parametrize(
    ("body", "causes"),
    [
        ("eos-r5", []),
        ("eos-r6", ["dial is on P", "Continuous AF", "AI Servo"]),
        ("eos-1000d", ["dial is on AV", "drive mode is Continuous", "AI Servo"]),
        ("eos5dmark3", ["dial is on TV"]),
        ("eos6d", ["dial is on P", "drive mode is Continuous"]),
        ("eos90d", ["dial is on Landscape"]),
    ],
)
def test_finds_what_is_wrong_with_each_body(dump, body, causes):
    found = widgets.problems(dump(body).get)
    assert len(found) == len(causes)
    assert all(cause in problem for cause, problem in zip(causes, found, strict=True))


def test_translated_labels_fail_before_shooting(dump):
    assert any("Nah 1" in problem for problem in widgets.problems(dump("eos-m100").get))


def test_a_manual_lens_has_no_apertures(dump):
    body = dump("eos-r5") | {"aperture": Widget("implicit auto", ("implicit auto",))}
    assert (widgets.values(body["aperture"]), widgets.problems(body.get)) == ({}, [])


def test_matches_by_value(dump):
    body = dump("eos-r5")
    for name in ("aperture", "shutterspeed", "iso"):
        for value, label in widgets.values(body[name]).items():
            assert widgets.label_of(value, body[name], name) == label
    assert widgets.label_of(8.0, body["aperture"], "") == "8"
    assert widgets.label_of(10, body["shutterspeed"], "") == "10.3"
    assert widgets.label_of(0.25, body["shutterspeed"], "") == "1/4"
    with pytest.raises(Unsupported, match=r"choose from: 2\.8, 3\.2"):
        widgets.label_of(2.5, body["aperture"], "f-number")


def test_a_body_without_the_widget_is_told_to_turn_its_dial(dump):
    with pytest.raises(Unsupported, match="mode dial"):
        widgets.label_of(8, dump("eos6d").get("aperture"), "f-number")


@pytest.mark.parametrize("body", ["eos-r5", "eos-r6", "eos-1000d", "eos5dmark3", "eos6d", "eos90d"])
def test_picks_full_size_formats(dump, body):
    labels = [widgets.format_label(f, dump(body)["imageformat"]) for f in ("raw", "jpeg", "both")]
    assert labels == ["RAW", "Large Fine JPEG", "RAW + Large Fine JPEG"]


def test_refuses_a_format_that_is_not_offered(dump):
    with pytest.raises(Unsupported, match="offers Large Fine JPEG"):
        widgets.format_label("raw", dump("eos-m100")["imageformat"])


@pytest.mark.parametrize("body", ["eos-r5", "eos5dmark3", "eos6d", "eos90d"])
def test_knows_the_release_labels_of_older_libraries(dump, body):
    assert widgets.release_labels(dump(body)["eosremoterelease"]) == ("Press Full", "Release Full")
