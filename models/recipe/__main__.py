"""Make the shipped weights. Run it again after an interruption, and it carries on."""

import time
from pathlib import Path
from typing import Annotated

import numpy as np
import torch
import typer

from ...cli.shutdown import run_and_leave
from ...core.learning.trainer import Example, Trainer
from .anchors import make_atlas
from .examples import LAST_SHARDS, MAIN_SHARDS, SHARD, grown_shard, read_shard
from .shapes import KINDS, Shapes

SEED = 0
STEPS = 28_000
VALIDATION_SHARDS = 4


def shards_in_use(step: int) -> int:
    """The set widens as training goes, so that a second process can grow it alongside."""
    return min(MAIN_SHARDS, 55 + step // 200) + min(LAST_SHARDS, max(0, step - 20_000) // 70)


def main(
    work: Annotated[Path, typer.Argument(help="A folder for the shapes, the checkpoint and the finished meshkin.npz.")],
    assets: Annotated[Path | None, typer.Option(help="The folder that assets.toml describes.")] = None,
    steps: int = STEPS,
    device: Annotated[str, typer.Option(help="cpu or cuda.")] = "cpu",
    grow_only: Annotated[bool, typer.Option(help="Only make the shapes, as a helper on another core.")] = False,
) -> None:
    work.mkdir(parents=True, exist_ok=True)
    shapes = Shapes(assets)
    if grow_only:
        for number in range(shards_in_use(steps)):
            grown_shard(shapes, work, number, held_out=False)
        return

    torch.set_flush_denormal(True)
    trainer = Trainer(make_atlas(shapes.templates.values()), steps, SEED, device)
    if (checkpoint := work / "checkpoint.pt").exists():
        trainer.resume(checkpoint)
    validation = [one for number in range(VALIDATION_SHARDS) for one in read_shard(shapes, work, number, held_out=True)]
    examples: list[Example] = []
    losses, start = [], time.monotonic()
    while trainer.step < steps:
        for number in range(len(examples) // SHARD, shards_in_use(trainer.step)):
            examples += read_shard(shapes, work, number, held_out=False)
        losses.append(trainer.advance(examples))
        if trainer.step % 500 == 0 or trainer.step == steps:
            trainer.save(checkpoint)
            trainer.model().save(work / "meshkin.npz")
            places, axes = np.mean(losses[-500:], axis=0)
            print(
                f"step {trainer.step}: places {places:.3f}, axes {axes:.3f}, {time.monotonic() - start:.0f} s",
                flush=True,
            )
        if trainer.step % 4000 == 0 or trainer.step == steps:
            misses = [[trainer.miss(one) for one in validation if one["kind"] == kind] for kind in range(len(KINDS))]
            print(
                "held-out miss:",
                *(f"{kind} {np.mean(miss):.2f};" for kind, miss in zip(KINDS, misses, strict=True) if miss),
                flush=True,
            )


if __name__ == "__main__":
    run_and_leave(lambda: typer.run(main))
