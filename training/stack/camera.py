"""Photograph a scene, with the faults of real lenses, tripods and cameras.

Tensors are made on torch's default device. `seed_camera` fixes every random choice.
"""

import math
import random

import torch
from torch import Tensor
from torch.nn import functional

from training.stack.bursts import STEPS, TARGETS, WIDEST, BurstPlan
from training.stack.scenes import LayeredScene
from training.textures import SIDE, log_uniform

LAYERS = 24
RAYS = 800
_RANDOM = random.Random()


def seed_camera(seed: int) -> None:
    _RANDOM.seed(seed)
    torch.manual_seed(seed)


def wander(plan: BurstPlan, *shape: int) -> Tensor:
    """Per setting: a random walk along focus and a little jitter, about 1 from shot to shot."""
    focus, f_number = torch.tensor(plan.actual).T
    walk = torch.randn(STEPS, *shape).cumsum(0) / math.sqrt(6)
    found = (walk - walk.mean(0))[focus.round().long().clamp(0, STEPS - 1)]
    found += _RANDOM.uniform(0, 0.6) * torch.randn_like(found)
    found[f_number.isinf()] = found[TARGETS:].mean(0)
    return found * plan.rough


def kernels(plan: BurstPlan, depths: Tensor) -> Tensor:
    """(setting, layer, y, x), by tracing rays through the aperture."""
    rough, (focus, f_number) = plan.rough, torch.tensor(plan.actual).float().T
    openness = (WIDEST / f_number)[:, None, None]
    index = torch.arange(RAYS) + 0.5
    height, angle = (index / RAYS).sqrt(), index * 2.399963
    blades = 1 + 0.06 * rough * _RANDOM.random() * torch.cos(_RANDOM.randint(5, 9) * angle)
    pupil = height * blades * torch.stack([angle.cos(), angle.sin()])
    # An off-centre pupil moves things as they blur. Wide open, the barrel cuts it to a cat's eye.
    pupil = (torch.eye(2) + 0.08 * rough * torch.randn(2, 2)) @ pupil
    pupil = pupil + 0.1 * rough * torch.randn(2, 1)
    barrel = (pupil * openness + 0.3 * rough * torch.randn(2, 1)).norm(dim=1, keepdim=True)
    light = torch.exp(-_RANDOM.uniform(-0.5, 2) * rough * (height * openness) ** 2)
    light = light * (barrel < 1.15)
    spherical = _RANDOM.gauss(0, 0.8 * rough) * (height**2 - 0.6) * openness**3
    radius = plan.blur * (focus[:, None] - depths) / f_number[:, None]
    landing = (radius[..., None] + spherical) * pupil[:, None, None]
    landing += plan.core * torch.randn(2, 1, 1, RAYS)
    parallax = log_uniform(_RANDOM, 0.03, 0.9) / STEPS * wander(plan, 2).T
    landing += (parallax[..., None] * (depths - depths.mean()))[..., None]
    (x, y), (right, down) = landing.floor().long(), landing - landing.floor()
    found = torch.zeros(*radius.shape, SIDE * SIDE)
    light = light / light.sum(-1, keepdim=True)
    for row, row_share in ((y, 1 - down), (y + 1, down)):
        for column, share in ((x, 1 - right), (x + 1, right)):
            place = (row & SIDE - 1) * SIDE + (column & SIDE - 1)
            found.scatter_add_(2, place, row_share * share * light)
    return found.unflatten(2, (SIDE, SIDE))


def expose(scene: LayeredScene, plan: BurstPlan) -> tuple[Tensor, Tensor]:
    """Linear light (setting, 3, y, x), and depth (y, x) in steps. The scene wraps around."""
    depth, light = torch.tensor(scene.depth) * (STEPS - 1), torch.tensor(scene.light)
    low, spacing = depth.min(), ((depth.max() - depth.min()) / (LAYERS - 1)).clamp(min=0.5)
    seen, backdrop = ((depth - low) / spacing).round()
    layers = torch.cat([seen, backdrop]).unique()[:, None, None, None]
    own, support = seen == layers, seen >= layers
    paint = own * light[0]
    if _RANDOM.random() < 0.5:
        # Otherwise what is hidden looks like its visible surroundings, as when things are solid.
        hidden = (backdrop == layers) & (seen < backdrop)
        paint, own = paint + hidden * light[1], own | hidden
        support = support | (backdrop >= layers) & (2 * layers > seen + backdrop)
    spectra = torch.fft.rfft2(torch.cat([paint, own, support], 1))
    pictures = [
        composite(torch.fft.irfft2(torch.fft.rfft2(each)[:, None] * spectra))
        for each in kernels(plan, low + spacing * layers.ravel())
    ]
    return torch.stack(pictures), low + spacing * seen


def composite(blurred: Tensor) -> Tensor:
    """(layer, [r, g, b, cover, support], y, x), nearest layer first."""
    scale = 1 / (blurred[:, 4:].clamp(min=0) + 1e-4)
    clear = (1 - blurred[:, 3:4] * scale).clamp(0, 1).cumprod(0)
    scale[1:] *= clear[:-1]
    return (blurred[:, :3] * scale).sum(0).clamp(min=0)


def _smooth(coarse: Tensor) -> Tensor:
    return functional.interpolate(coarse, (SIDE, SIDE), mode="bicubic")


def _patch() -> Tensor:
    """(y, x) in 0..1, and 0 in most of the picture."""
    return (2 * _smooth(torch.randn(1, 1, 5, 5))[0, 0] - 1.5).clamp(0, 1)


def shake(plan: BurstPlan, light: Tensor) -> Tensor:
    """What alignment and levelling leave behind, and things that sway or flicker."""
    drift = log_uniform(_RANDOM, 0.03, 0.4) * 2 / SIDE * wander(plan, 2, 3)
    grid = functional.affine_grid(torch.eye(2, 3) + drift, list(light.shape), align_corners=False)
    if _RANDOM.random() < 0.25:
        sway = log_uniform(_RANDOM, 0.2, 2) * 2 / SIDE * _smooth(wander(plan, 2, 6, 6)) * _patch()
        grid = grid + sway.permute(0, 2, 3, 1)
    moved = functional.grid_sample(light, grid, "bicubic", "reflection", align_corners=False)
    flicker = wander(plan, 1, 1, 1) + 0.2 * wander(plan, 3, 1, 1)
    flicker = log_uniform(_RANDOM, 0.002, 0.04) * (flicker + _smooth(wander(plan, 1, 2, 2)) / 2)
    if _RANDOM.random() < 0.15:
        flicker = flicker + log_uniform(_RANDOM, 0.05, 0.4) * wander(plan, 1, 1, 1) * _patch()
    return moved.clamp(min=0) * flicker.exp()


def soften(pictures: Tensor) -> Tensor:
    padded = functional.pad(pictures, (1, 1, 1, 1), "replicate")
    rows = padded[..., :-2, :] + 2 * padded[..., 1:-1, :] + padded[..., 2:, :]
    return (rows[..., :-2] + 2 * rows[..., 1:-1] + rows[..., 2:]) / 16


def compress(pictures: Tensor) -> Tensor:
    """JPEG's rounding of cosine coefficients."""
    index = torch.arange(8.0)
    basis = torch.cos(math.pi / 8 * index[:, None] * (index + 0.5)) / 2
    basis[0] /= math.sqrt(2)
    blocks = pictures.unflatten(3, (-1, 8)).unflatten(2, (-1, 8)).transpose(3, 4)
    grey = blocks.mean(1, keepdim=True)
    step = log_uniform(_RANDOM, 0.5, 3) / 255 * (1 + 0.6 * (index[:, None] + index))
    luma, chroma = (
        (basis @ part @ basis.T / size).round() * size
        for part, size in ((grey, step), (blocks - grey, 1.5 * step))
    )
    return (basis.T @ (luma + chroma) @ basis).transpose(3, 4).reshape(pictures.shape)


def _grain(shots: Tensor) -> Tensor:
    """Noise of about unit spread, as demosaicing and a camera's filters shape it."""
    white = torch.randn_like(shots)
    luma, chroma = 1.7 * white.mean(1, keepdim=True), white - white.mean(1, keepdim=True)
    luma = luma.lerp(2.7 * soften(luma), _RANDOM.uniform(-0.1, 0.9))
    for _ in range(_RANDOM.choice([0, 1, 1, 2, 4])):
        chroma = soften(chroma)
    return 0.75 * (luma + log_uniform(_RANDOM, 0.25, 1.8) * chroma / chroma.std())


def develop(plan: BurstPlan, light: Tensor) -> tuple[Tensor, Tensor]:
    """Clean targets and noisy shots, as 8-bit-like values in 0..1."""
    light = light * _RANDOM.choice([1, 1, log_uniform(_RANDOM, 0.1, 2.5)])
    pictures = torch.where(light < 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)
    if plan.rough:
        if _RANDOM.random() < 0.3:  # a shoulder
            pictures = 1.08 * pictures / (1 + pictures**5) ** 0.2
        pictures = pictures.clamp(0, 1) ** _RANDOM.choice([1, 1, _RANDOM.uniform(0.8, 2.2)])
        contrast = _RANDOM.uniform(0, 0.7) * pictures * (1 - pictures) * (2 * pictures - 1)
        pictures = pictures + contrast
        pictures = pictures + _RANDOM.uniform(0, 1.5) ** 2 / 1.5 * (pictures - soften(pictures))
        chroma = pictures - pictures.mean(1, keepdim=True)
        pictures = pictures + _RANDOM.choice([0, _RANDOM.random(), 1]) * (soften(chroma) - chroma)
    targets, shots = pictures[:TARGETS], pictures[TARGETS:]
    noise = _grain(shots) if plan.rough and _RANDOM.random() < 0.85 else torch.randn_like(shots)
    quiet = _RANDOM.random() < (0.6 if plan.rough else 0.9)
    level = log_uniform(_RANDOM, *((0.3, 1.8) if quiet else (1.5, 6)))
    by_brightness = 1 + _RANDOM.choice([0, _RANDOM.uniform(-1.5, 1)]) * (shots.clamp(0, 1) - 0.5)
    shots = shots + level / 255 * noise * by_brightness
    if plan.rough and _RANDOM.random() < 0.5:
        shots = compress(shots.clamp(0, 1))
    return targets.clamp(0, 1), (shots.clamp(0, 1) * 255).round() / 255


def photograph(scene: LayeredScene, plan: BurstPlan) -> tuple[Tensor, Tensor, Tensor]:
    """Targets and shots, each (picture, 3, y, x) in sRGB, and depth (y, x) in steps."""
    light, depth = expose(scene, plan)
    return *develop(plan, shake(plan, light) if plan.rough else light), depth
