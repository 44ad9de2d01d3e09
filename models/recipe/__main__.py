"""Make the shipped weights. Run it again after an interruption, and it carries on."""

import time
from pathlib import Path
from typing import Annotated

import numpy as np
import torch
import typer

from ...core.analysis.network.model import shipped_model
from ...core.runtime.shutdown import run_and_leave
from ...core.training.augmentation import Example
from .closeups import CloseUps
from .examples import SHARD, grown_shard, read_shard
from .shapes import Shapes
from .trainer import Trainer

SEED = 0
VALIDATION_SHARDS = 4


def main(
    work: Annotated[Path, typer.Argument(help="A folder for the shapes, the checkpoint and the finished model.")],
    assets: Annotated[Path | None, typer.Option(help="The folder that assets.toml describes.")] = None,
    closeup: Annotated[bool, typer.Option(help="Make the close-up network, starting from the shipped one.")] = False,
    steps: int | None = None,
    device: Annotated[str, typer.Option(help="cpu or cuda.")] = "cpu",
    grow_only: Annotated[bool, typer.Option(help="Only make the shapes, as a helper on another core.")] = False,
) -> None:
    work.mkdir(parents=True, exist_ok=True)
    shapes = CloseUps(assets) if closeup else Shapes(assets)
    steps = steps or shapes.steps
    if grow_only:
        for number in range(shapes.shards_in_use(steps)):
            grown_shard(shapes, work, number, held_out=False)
        return

    torch.set_flush_denormal(True)
    trainer = Trainer(shapes.atlas(), steps, SEED, device)
    if closeup:
        trainer.start_from(shipped_model())
    if (checkpoint := work / "checkpoint.pt").exists():
        trainer.resume(checkpoint)
    validation = [one for number in range(VALIDATION_SHARDS) for one in read_shard(shapes, work, number, held_out=True)]
    examples: list[Example] = []
    losses, start = [], time.monotonic()
    while trainer.step < steps:
        for number in range(len(examples) // SHARD, shapes.shards_in_use(trainer.step)):
            examples += read_shard(shapes, work, number, held_out=False)
        losses.append(trainer.advance(examples))
        if trainer.step % 500 == 0 or trainer.step == steps:
            trainer.save(checkpoint)
            trainer.model().save(work / shapes.file)
            places, axes = np.mean(losses[-500:], axis=0)
            print(
                f"step {trainer.step}: places {places:.3f}, axes {axes:.3f}, {time.monotonic() - start:.0f} s",
                flush=True,
            )
        if trainer.step % 4000 == 0 or trainer.step == steps:
            for index, kind in enumerate(shapes.kinds):
                if errors := [trainer.error(one) for one in validation if one["kind"] == index]:
                    print(f"held-out error, {kind}: {np.mean(errors):.2f}", flush=True)


if __name__ == "__main__":
    run_and_leave(lambda: typer.run(main))
