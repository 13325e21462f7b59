"""Train the networks of the `defocus` stack method on random scenes, and export them.

    python training/stack/train.py --seconds 540 --out weights.pt
    python training/stack/export.py weights.pt

Needs PyTorch and a CUDA GPU; the project itself needs neither.
"""

import argparse
import itertools
import os
import random
import time
from collections import deque

import camera
import torch
from bursts import MOST_SHOTS, STEPS, TARGETS, Bursts
from muon import Muon
from networks import DepthNetwork, PhotoNetwork
from scenes import SIDE
from torch import nn
from torch.nn import functional

from station_reconstruction.stack.defocus import bands, estimates, evidence, lens

CROP = 160
REMEMBERED = 512
"""Each step photographs one new burst, and learns from a batch of the latest ones."""

ERROR_FLOOR = 1.5e-5
"""Errors count by their logarithm, as in PSNR, until they fall to about 48 dB."""

SURE_WITHIN = 0.035


def blur_matrices():
    """(sigma, y, y): `bands.split`'s blurs along one axis."""
    identity = functional.pad(torch.eye(SIDE)[:, None], (16, 16), "reflect")
    kernels = [torch.tensor(bands.taps(sigma)).float() for sigma in bands.SIGMAS]
    kernels = torch.stack([functional.pad(k, (16 - len(k) // 2,) * 2) for k in kernels])
    return functional.conv1d(identity, kernels[:, None]).permute(1, 2, 0)


@torch.no_grad()
def prepare(burst, blurs):
    """Everything about a burst that does not depend on the networks, as the product computes it."""
    targets, shots, depth = camera.photograph(burst)
    count = len(shots)
    working = functional.pad((shots + 0.055) ** 1.5, (0, 0, 0, 0, 0, 0, 0, MOST_SHOTS - count))
    blurred = blurs[:, None, None] @ working @ blurs.mT[:, None, None]
    split = torch.cat([working[None], blurred]) - functional.pad(blurred, (0, 0) * 4 + (0, 1))
    detail = functional.pixel_unshuffle(split[:-1].mean(2, keepdim=True), 2).permute(0, 3, 4, 1, 2)
    silence = evidence.SILENCE * torch.diag(torch.arange(MOST_SHOTS) < count)
    moments = (detail[..., None, :] * detail[..., None, :, :]).mean(-1) + silence
    power = moments.diagonal(dim1=-2, dim2=-1).sum(-1)
    misfit = torch.einsum("byxst,bndst->bndyx", moments, burst["detector"]).amin(1) / power[:, None]
    split = split.permute(2, 3, 4, 1, 0).flatten(3)
    return {
        "pictures": {
            "split": split.movedim(3, 1).contiguous(),
            "votes": -misfit.clamp(min=1e-4).log(),
            "power": power / count,
            "guide": split @ burst["tables"][0, -estimates.FIXED_ROWS],
            "targets": targets,
            "position": lens.to_position(depth, STEPS).clamp(0, 1)[None],
        },
        "tables": burst["tables"],
        "context": burst["context"],
    }


def draw(memory, size):
    """A batch of crops, each with its all-in-focus picture and two photos."""
    chosen = random.choices(memory, k=size)
    crops = []
    for burst in chosen:
        y, x = (2 * random.randrange((SIDE - CROP) // 2 + 1) for _ in "yx")
        crop = {}
        for name, array in burst["pictures"].items():
            k = SIDE // array.shape[-1]
            crop[name] = array[..., y // k : (y + CROP) // k, x // k : (x + CROP) // k]
        crops.append(crop | {"tables": burst["tables"], "context": burst["context"]})
    batch = {name: torch.stack([crop[name] for crop in crops]) for name in crops[0]}
    wanted = functional.pad(1 + torch.randperm(TARGETS - 1)[:2], (1, 0))
    return batch | {name: batch[name][:, wanted] for name in ("targets", "tables", "context")}


@torch.no_grad()
def linear_estimates(split, tables, position):
    """(n, target, estimate, 3, y, x), and depths (n, [own, near, far], y, x) in focus steps."""
    size = estimates.SURROUND

    def largest(values):
        rows = functional.max_pool2d(values, (size, 1), 1, (size // 2, 0))
        return functional.max_pool2d(rows, (1, size), 1, (0, size // 2))

    extremes = position, -largest(-position), largest(position)
    rows = torch.cat(estimates.local_rows(*extremes), 1).long().clamp(0, tables.shape[2] - 1)
    fixed = tables.shape[2] - torch.arange(estimates.FIXED_ROWS, 0, -1)[:, None, None]
    rows = torch.cat([rows, fixed.expand(len(rows), -1, *rows.shape[2:])], 1)
    burst, target, term = (torch.arange(tables.shape[axis]) for axis in (0, 1, 3))
    weights = tables[
        burst.view(-1, 1, 1, 1, 1, 1),
        target.view(-1, 1, 1, 1, 1),
        rows[:, None, :, None],
        term.view(-1, 1, 1),
    ]
    found = [(weights * split[:, None, None, channel]).sum(3) for channel in range(3)]
    return torch.stack(found, 3), lens.to_steps(torch.cat(extremes, 1), STEPS)


def depth_loss(truth, position, sure, logits):
    places = torch.linspace(0, 1, evidence.DEPTHS)[:, None, None]
    wanted = (1 - (truth - places).abs() * (evidence.DEPTHS - 1)).clamp(min=0)
    miss = (position - truth).abs()
    right = (miss < SURE_WITHIN).float()
    loss = 0.5 * functional.cross_entropy(logits, functional.avg_pool2d(wanted, 2))
    loss += (miss + 0.015).log().mean() + 0.3 * functional.binary_cross_entropy_with_logits(
        sure, right
    )
    return loss, right.mean()


class Pair(nn.Module):
    def __init__(self):
        super().__init__()
        self.depth, self.photo = DepthNetwork(), PhotoNetwork()

    def forward(self, batch):
        """The loss, and for the log: depth hits, then dB for sharp and photos, after and before."""
        device = batch["split"].device.type
        with torch.autocast(device, torch.bfloat16, enabled=device == "cuda"):
            position, sure, hints, logits = self.depth(
                batch["votes"], batch["power"], batch["guide"]
            )
            found, depths = linear_estimates(batch["split"], batch["tables"], position.detach())
            count = found.shape[1]
            depths, hints = (each.repeat_interleave(count, 0) for each in (depths, hints))
            photos = self.photo(found.flatten(0, 1), depths, batch["context"].flatten(0, 1), hints)
        loss, hits = depth_loss(batch["position"], position, sure, logits)
        after, before = (
            ((bands.from_working(each) - batch["targets"]).square().mean((2, 3, 4)) + ERROR_FLOOR)
            .log()
            .mean(0)
            for each in (photos.unflatten(0, (-1, count)), found[:, :, 0])
        )
        return loss + after.mean(), torch.cat(
            [hits[None], -4.343 * after[:2], -4.343 * before[:2]]
        ).detach()


def train(options):
    torch.manual_seed(options.seed)
    random.seed(options.seed)
    loader = torch.utils.data.DataLoader(
        Bursts(),
        batch_size=None,
        num_workers=options.workers,
        pin_memory=options.device == "cuda",
        prefetch_factor=8,
    )
    bursts = iter(loader)
    torch.set_default_device(options.device)
    torch.backends.cudnn.benchmark = True
    pair, blurs = Pair().to(memory_format=torch.channels_last), blur_matrices()
    if options.resume:
        pair.load_state_dict(torch.load(options.resume))
    forward = torch.compile(pair) if options.device == "cuda" else pair
    inner = [p for name, p in pair.named_parameters() if ".body." in name and p.ndim == 4]
    outer = [p for p in pair.parameters() if not any(p is other for other in inner)]
    optimisers = {
        Muon(inner): 0.006,
        torch.optim.AdamW(outer, betas=(0.9, 0.99), fused=True): 0.0015,
    }
    memory, log, start = deque(maxlen=REMEMBERED), [], time.monotonic()
    for step in itertools.count(1):
        left = 1 - (time.monotonic() - start) / options.seconds
        if left <= 0:
            break
        for burst in itertools.islice(bursts, 1 if memory else 4 * options.batch):
            moved = {
                k: v.to(options.device, non_blocking=True) if torch.is_tensor(v) else v
                for k, v in burst.items()
            }
            memory.append(prepare(moved, blurs))
        loss, figures = forward(draw(memory, options.batch))
        loss.backward()
        nn.utils.clip_grad_norm_(pair.parameters(), 2.0)
        for optimiser, rate in optimisers.items():
            optimiser.param_groups[0]["lr"] = rate * min(step / 200, 1, left / 0.7)
            optimiser.step()
        pair.zero_grad()
        log.append(figures)
        if step % options.report == 0 or step == 1:
            print(
                step,
                f"{time.monotonic() - start:.0f} s",
                torch.stack(log).mean(0).cpu().numpy().round(3),
                flush=True,
            )
            torch.save(pair.state_dict(), options.out)
            log = []
    torch.save(pair.state_dict(), options.out)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=540)
    parser.add_argument("--batch", type=int, default=16)
    parser.add_argument("--report", type=int, default=1000, help="steps between lines of the log")
    parser.add_argument("--workers", type=int, default=max(1, os.cpu_count() - 3))
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--out", required=True)
    parser.add_argument("--resume", help="weights to start from")
    parser.add_argument("--seed", type=int, default=0)
    train(parser.parse_args())
