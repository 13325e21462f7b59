import re
import zlib

import numpy as np
import pytest

from station_targets.printing import PAPERS_MM, pages

MM_PER_POINT = 25.4 / 72


def outlines_mm(pdf):
    """(shape, left bottom right top) of what a page fills."""
    drawing = zlib.decompress(re.search(rb"stream\n(.*?)endstream", pdf, re.DOTALL)[1]).decode()
    boxes = []
    for path in re.findall(r"[-\d. ]+ m\n(?:[-\d. ]+ [lc]\n)+", drawing):
        points = np.array([line.split()[-3:-1] for line in path.splitlines()], float)
        boxes.append([*points.min(axis=0), *points.max(axis=0)])
    return np.array(boxes) * MM_PER_POINT


@pytest.mark.parametrize("paper", PAPERS_MM)
def test_pages_are_true_to_scale_and_say_what_they_are(paper):
    printed = dict(pages(paper))
    assert len(printed) == 5
    for pdf in printed.values():
        box = re.search(rb"MediaBox \[ 0 0 (\S+) (\S+)", pdf).groups()
        np.testing.assert_allclose(np.array(box, float) * MM_PER_POINT, PAPERS_MM[paper], atol=0.01)
        shapes = outlines_mm(pdf)
        assert np.isclose(shapes[:, 2] - shapes[:, 0], 100, atol=0.01).any()

    pdf = printed[f"dots-10mm-{paper}.pdf"]
    shapes = outlines_mm(pdf)
    dots = shapes[np.isclose(shapes[:, 2:] - shapes[:, :2], 4, atol=0.01).all(axis=1)]
    assert len(dots) > 400
    for edges in dots.T:
        np.testing.assert_allclose(np.diff(np.unique(edges.round(2))), 10, atol=0.02)
    assert b"pitch 10 mm, diameter 4 mm" in pdf
