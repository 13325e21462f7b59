"""Small results whose truth is known, and reading what is exported from them."""

import json
import shutil

import av
import cv2
import numpy as np

from tests.fakes.light_fields import plane

SIZE = (47, 97)
VIEWS = np.concatenate([plane(-1.5, SIZE, 3)[..., :48, :], plane(1, SIZE, 3)[..., 48:, :]], -2)
"""A near plane on the left, and a far one on the right."""
NEAR, FAR = np.s_[8:-8, 8:38], np.s_[8:-8, 58:-8]


def with_details(result, folder, **details):
    """A copy of the result, whose manifest says otherwise."""
    manifest = json.loads((shutil.copytree(result.path, folder) / "result.json").read_text())
    manifest["details"] |= details
    (folder / "result.json").write_text(json.dumps(manifest | {"checksum": None}))
    return type(result)(folder)


def read(path):
    """An integer picture as float (y, x, RGB) or (y, x), by another decoder than ours."""
    pixels = cv2.imread(str(path), cv2.IMREAD_UNCHANGED)
    return (pixels[..., ::-1] if pixels.ndim == 3 else pixels) / np.iinfo(pixels.dtype).max


def played(path):
    with av.open(str(path)) as clip:
        return [frame.to_ndarray(format="rgb24") / 255 for frame in clip.decode(video=0)]


def clip_provenance(path):
    with av.open(str(path)) as clip:
        return json.loads(clip.metadata["comment"])


def sharpness(picture, where=np.s_[:]):
    return abs(cv2.Laplacian(picture[..., 1].astype(float), -1))[where].mean()
