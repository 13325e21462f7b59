"""Training runs from rendering to an ONNX file, and repeats exactly. It needs PyTorch."""

import pytest

from station_reconstruction.networks import inputs_version, runtime
from station_reconstruction.stack.defocus.network import INPUTS_VERSION


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ["depth", "blend"])
def test_a_few_steps_repeat_and_export(name, tmp_path, capsys):
    torch = pytest.importorskip("torch")
    pytest.importorskip("onnx")
    from training.stack import export, render, train

    render.main([str(tmp_path), "--bursts", "2"])
    for out in "first", "again":
        train.main([name, str(tmp_path), "--steps", "2", "--out", str(tmp_path / out)])
    first, again = (torch.load(tmp_path / out) for out in ("first", "again"))
    assert first["head.weight"].any()
    assert all(torch.allclose(first[key], again[key], atol=1e-6) for key in first)
    assert "validation" in capsys.readouterr().out
    export.main([name, str(tmp_path / "first"), "--folder", str(tmp_path)])
    assert inputs_version(runtime().InferenceSession(tmp_path / f"{name}.onnx")) == INPUTS_VERSION
