"""Photograph a burst, with the faults of real lenses, tripods and cameras."""

import math
import random

import torch
from torch.nn import functional

from training.stack.bursts import STEPS, TARGETS
from training.textures import SIDE, log_uniform

LAYERS = 20
RAYS = 1000


def kernels(burst, depths):
    """(setting, layer, y, x), by tracing rays through the aperture."""
    rough, (focus, f_number) = burst["rough"], burst["settings"].T
    index = torch.arange(RAYS) + 0.5
    height, angle = (index / RAYS).sqrt(), index * 2.399963
    blades = 1 + 0.06 * rough * random.random() * torch.cos(random.randint(5, 9) * angle)
    pupil = height * blades * torch.stack([angle.cos(), angle.sin()])
    # A squashed pupil is a cat's eye; an off-centre one moves things as they blur.
    pupil = (torch.eye(2) + 0.08 * rough * torch.randn(2, 2)) @ pupil + 0.1 * rough * torch.randn(
        2, 1
    )
    light = torch.exp(-random.uniform(-0.5, 2) * rough * height**2)
    spherical = (
        random.gauss(0, 0.8 * rough) * (height**2 - 0.6) * (2.2 / f_number[:, None, None]) ** 3
    )
    radius = burst["blur"] * (focus[:, None] - depths) / f_number[:, None]
    landing = (radius[..., None] + spherical) * pupil[:, None, None]
    landing = landing + burst["core"] * torch.randn(2, 1, 1, RAYS)
    (x, y), (right, down) = landing.floor().long(), landing - landing.floor()
    found = torch.zeros(*radius.shape, SIDE * SIDE)
    for row, row_share in ((y, 1 - down), (y + 1, down)):
        for column, share in ((x, 1 - right), (x + 1, right)):
            found.scatter_add_(2, row % SIDE * SIDE + column % SIDE, row_share * share * light)
    return (found / light.sum()).unflatten(2, (SIDE, SIDE))


def expose(burst):
    """Linear light (setting, 3, y, x). The scene wraps around at its borders."""
    low, high = burst["depth"].min(), burst["depth"].max()
    spacing = (high - low + 1e-3) / (LAYERS - 1)
    seen, backdrop = ((burst["depth"] - low) / spacing).round()
    layers = torch.arange(LAYERS)[:, None, None, None]
    own, support = seen == layers, seen >= layers
    paint = own * burst["light"][0]
    if random.random() < 0.5:
        # Otherwise what is hidden looks like its visible surroundings, as when things are solid.
        hidden = (backdrop == layers) & (seen < backdrop)
        paint, own = paint + hidden * burst["light"][1], own | hidden
        support = support | (backdrop >= layers) & (2 * layers > seen + backdrop)
    spectra = torch.fft.rfft2(torch.cat([paint, own, support], 1))
    transfer = torch.fft.rfft2(kernels(burst, low + spacing * torch.arange(LAYERS)))
    return torch.stack([composite(torch.fft.irfft2(each[:, None] * spectra)) for each in transfer])


def composite(blurred):
    """(layer, [r, g, b, cover, support], y, x), nearest layer first."""
    scale = 1 / (blurred[:, 4:].clamp(min=0) + 1e-4)
    clear = (1 - blurred[:, 3:4] * scale).clamp(0, 1).cumprod(0)
    scale[1:] *= clear[:-1]
    return (blurred[:, :3] * scale).sum(0).clamp(min=0)


def wander(burst, *shape):
    """Per setting: a random walk along focus and a little jitter, about 1 from shot to shot."""
    focus = burst["settings"][:, 0]
    walk = torch.randn(STEPS, *shape).cumsum(0) / math.sqrt(6)
    found = (walk - walk.mean(0))[focus.round().long().clamp(0, STEPS - 1)]
    found += random.uniform(0, 0.6) * torch.randn_like(found)
    found[0] = found[TARGETS:].mean(0)
    return found * burst["rough"]


def shake(burst, light):
    """What alignment and levelling leave behind."""
    drift = log_uniform(random, 0.03, 0.4) * 2 / SIDE * wander(burst, 2, 3)
    grid = functional.affine_grid(torch.eye(2, 3) + drift, light.shape, align_corners=False)
    moved = functional.grid_sample(light, grid, "bicubic", "reflection", align_corners=False)
    flicker = log_uniform(random, 0.002, 0.025) * (
        wander(burst, 1, 1, 1) + 0.2 * wander(burst, 3, 1, 1)
    )
    return moved.clamp(min=0) * (1 + flicker)


def soften(pictures):
    padded = functional.pad(pictures, (1, 1, 1, 1), "replicate")
    return functional.avg_pool2d(functional.avg_pool2d(padded, 2, 1), 2, 1)


def compress(pictures):
    """JPEG's rounding of cosine coefficients."""
    index = torch.arange(8.0)
    basis = torch.cos(math.pi / 8 * index[:, None] * (index + 0.5)) / 2
    basis[0] /= math.sqrt(2)
    blocks = pictures.unflatten(3, (-1, 8)).unflatten(2, (-1, 8)).transpose(3, 4)
    grey = blocks.mean(1, keepdim=True)
    step = log_uniform(random, 0.5, 3) / 255 * (1 + 0.6 * (index[:, None] + index))
    parts = ((grey, step), (blocks - grey, 1.5 * step))
    rounded = sum((basis @ part @ basis.T / size).round() * size for part, size in parts)
    return (basis.T @ rounded @ basis).transpose(3, 4).reshape(pictures.shape)


def develop(burst, light):
    """Clean targets and noisy shots, as 8-bit-like values in 0..1."""
    rough = burst["rough"]
    light = light * random.choice([1, 1, log_uniform(random, 0.1, 2.5)])
    pictures = torch.where(light < 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)
    if rough:
        pictures = pictures.clamp(0, 1) ** random.choice([1, 1, random.uniform(0.8, 2.2)])
        pictures = pictures + random.uniform(0, 0.7) * pictures * (1 - pictures) * (
            2 * pictures - 1
        )
        pictures = pictures + random.uniform(0, 1.5) ** 2 / 1.5 * (pictures - soften(pictures))
    targets, shots = pictures[:TARGETS], pictures[TARGETS:]
    noise = torch.randn_like(shots)
    if rough and random.random() < 0.6:
        noise = noise.lerp(1.5 * noise[:, :1], random.random()).lerp(
            2 * soften(noise), random.random()
        )
    level = log_uniform(random, 0.3, 2) if random.random() < 0.85 else log_uniform(random, 2, 6)
    shots = shots + level / 255 * noise * (
        1 + random.choice([0, random.uniform(-1, 1)]) * (shots.clamp(0, 1) - 0.5)
    )
    if random.random() < 0.6 * (rough > 0):
        shots = compress(shots.clamp(0, 1))
    return targets.clamp(0, 1), (shots.clamp(0, 1) * 255).round() / 255


def photograph(burst):
    """Targets and shots, each (picture, 3, y, x) in sRGB."""
    light = expose(burst)
    return develop(burst, shake(burst, light) if burst["rough"] else light)
