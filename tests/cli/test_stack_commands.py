import json

import pytest
import tifffile

from capture_station.images.read import read_picture
from capture_station.processing import lightfield
from tests.fakes import light_fields
from tests.fakes.stacks import SIZE, STEPS, write_folder


@pytest.mark.slow
def test_from_a_folder_to_exports(station, tmp_path):
    def run(line, **options):
        return station(*line.split(), cwd=tmp_path, **options)

    write_folder(tmp_path / "shots")
    report = json.loads(run("reconstruct stack shots --out r --method spline --json").stdout)
    assert (report["focus_steps"], report["shots"], report["simulated"]) == (STEPS, 5, False)
    assert "Wrote all: 13 photos in 8-bit sRGB" in run("export stack r --out all").stdout
    run("export photo r --focus 2.5 --region 0 0 40 20 --shrink 2 --out photo.png")
    assert read_picture(tmp_path / "photo.png").native.shape == (10, 20, 3)
    assert "32-bit linear" in run("export sharp r --bits 32 --out sharp.tif").stdout
    run("export depth r --out depth.tif --confidence sure.png")
    assert tifffile.imread(tmp_path / "depth.tif").shape == SIZE[::-1]
    refused = run("export photo r --focus 1 --frame 3 --out x.png", fails=True)
    assert "--frame does not apply to a stack" in refused.stderr


@pytest.mark.slow
def test_chosen_shots_never_replace_a_folders_table(station, tmp_path):
    table = tmp_path / "shots.csv"
    station("design", "shots", "--count", 16, "--out", table)
    header, *rows = table.read_text().splitlines()
    assert (header, len(set(rows))) == ("focus,f_number", 16)
    write_folder(tmp_path)
    refused = station("design", "shots", "--count", 4, "--out", table, fails=True)
    assert "already exists" in refused.stderr


@pytest.mark.slow
def test_photo_and_depth_serve_a_light_field(station, tmp_path):
    frames = light_fields.write_folder(tmp_path / "frames", light_fields.plane(disparity=1))
    result = lightfield.reconstruct(
        frames, tmp_path / "r", method="demultiplex", frames=slice(3, 4)
    )
    station("export", "photo", result.path, "--focus", 1, "--frame", 3, "--out", tmp_path / "p.png")
    assert abs(read_picture(tmp_path / "p.png").as_float() - result.photo(3, 1)).max() < 1e-4
    station("export", "depth", result.path, "--out", tmp_path / "d.tif")
    assert tifffile.imread(tmp_path / "d.tif").mean() == pytest.approx(1, abs=0.2)
