"""Times this project beside PyTorch in one process, and prints a table of medians and ratios."""

import argparse
import math
import operator
import os
import statistics
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import jax

from benchmarks import ours, peer
from benchmarks.commands import time_commands, time_whole_run
from benchmarks.shapes import KUMAR, LARGE, Work
from eeg2img_jax.config import flatten, load_config, override
from eeg2img_jax.config.gan import FROM_SCRATCH
from eeg2img_jax.decoders.gan.fit import gan_step_flops
from eeg2img_jax.models.sharding import on_cpu
from eeg2img_jax.runtime import console
from eeg2img_jax.training.cost import peak_flops

_ROUNDS, _ROUND_SECONDS, _WARM_SECONDS = 5, 1.0, 2.0


class Case(NamedTuple):
    name: str
    ours: Callable[[], Work]
    peer: Callable[[peer.Mode], Work] | None
    flops: Callable[[], float] | None = None
    has_target: bool = False


def cases() -> Iterator[Case]:
    width = 32 if on_cpu() else 64
    # AdamW on both sides: PyTorch's Muon works in bfloat16, which most CPUs only emulate.
    changes = {"gan.width": width, "encoder.optimizer": "adamw"}
    paper = load_config("paper", changes)
    # The peer has the GAN that learns from scratch, and networks as encoders.
    scratch = flatten(FROM_SCRATCH, "gan.") | {"encoder.model": "sourceformer"}
    default = load_config("default", changes | scratch)
    large = override(
        paper,
        {
            "gan.width": width // 2,
            "gan.batch_size": 32,
            "data.image_size": 128,
            "encoder.batch_size": 8 if on_cpu() else 64,
        },
    )
    for name, config, shape in (
        (f"GAN step, paper: width {width}, batch 100", paper, KUMAR),
        (f"GAN step, demo's recipe: width {width}, batch {default.gan.batch_size}", default, KUMAR),
        (f"GAN step, paper: 128 px, 40 classes, width {width // 2}, batch 32", large, LARGE),
    ):
        flops = partial(gan_step_flops, config, shape.classes)
        yield Case(
            name,
            partial(ours.gan_step, config, shape),
            partial(peer.gan_step, config, shape),
            flops,
            config is paper,
        )
    for config, shape in ((paper, KUMAR), (large, LARGE)):
        size = f"{shape.channels} × {shape.samples}, batch"
        name = f"Encoder step, C-former: {size} {config.encoder.batch_size}"
        yield Case(
            name,
            partial(ours.encoder_step, config, shape),
            partial(peer.encoder_step, config, shape),
            None,
            config is paper,
        )
        yield Case(
            f"Encoder step, sourceformer: {size} {default.encoder.batch_size}",
            partial(ours.encoder_step, default, shape),
            None,
        )

    def ten_in_turn(mode: peer.Mode) -> Work:
        step = peer.encoder_step(paper, KUMAR, mode)
        return lambda: [step() for _ in range(10)]

    yield Case(
        "Ten encoders, one step each",
        partial(ours.encoder_step, paper, KUMAR, 10),
        ten_in_turn,
        None,
        not on_cpu(),
    )
    yield Case(
        "Classifier step",
        partial(ours.classifier_step, paper, KUMAR),
        partial(peer.classifier_step, paper, KUMAR),
    )
    for count, batch_size in ((1, 1), (1000, 50)) if on_cpu() else ((1, 1), (1000, 1000), (50_000, 1000)):
        sizes = {"count": count, "batch_size": batch_size}
        yield Case(
            f"Windows to images: {count:,}",
            partial(ours.generation, paper, KUMAR, **sizes),
            partial(peer.generation, paper, KUMAR, **sizes),
            None,
            count == (1 if on_cpu() else 50_000),
        )


def seconds_a_call(work: Work, calls: int) -> float:
    started = time.perf_counter()
    for _ in range(calls):
        result = work()
    jax.block_until_ready(result)
    peer.wait()
    return (time.perf_counter() - started) / calls


def medians(works: list[Work]) -> list[float]:
    """The sides take turns, so that a slow moment of the machine falls on all."""
    calls = []
    for work in works:
        seconds_a_call(work, 1)  # compiles
        # The heap grows during the first calls.
        warm = seconds_a_call(work, math.ceil(_WARM_SECONDS / seconds_a_call(work, 2)))
        calls.append(math.ceil(_ROUND_SECONDS / warm))

    def turn(work: Work, count: int) -> float:
        seconds_a_call(work, 2)  # takes back the memory and the caches that the other side used
        return seconds_a_call(work, count)

    rounds = [[turn(*pair) for pair in zip(works, calls, strict=True)] for _ in range(_ROUNDS)]
    return [statistics.median(column) for column in zip(*rounds, strict=True)]


def time_steps(chosen: Callable[[Case], bool]) -> None:
    print("| Work | Ours, ms | Eager, ms | Tuned, ms | Against eager | Against tuned | Floor, ms |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for case in filter(chosen, cases()):
        peers = [case.peer(peer.Mode(tuned)) for tuned in (False, True)] if case.peer else []
        own, *others = medians([case.ours(), *peers])
        cells = [f"{1000 * other:,.1f}" for other in others] + [f"{other / own:.2f}×" for other in others]
        floor = f"{1000 * case.flops() / peak_flops():,.1f}" if case.flops else ""
        print(f"| {' | '.join([case.name, f'{1000 * own:,.1f}', *(cells or [''] * 4), floor])} |", flush=True)


def time_share_of_steps() -> None:
    changes = {"eval.pretrained": False}
    if on_cpu():
        changes |= {"data.image_size": 32, "gan.width": 32, "encoder.steps": 100, "classifier.steps": 100}
    config, gan_steps = load_config("paper", changes), 300 if on_cpu() else 40_000
    each = medians([make(config, KUMAR) for make in (ours.encoder_step, ours.classifier_step, ours.gan_step)])
    bare = sum(map(operator.mul, each, (config.encoder.steps, config.classifier.steps, gan_steps)))
    whole = time_whole_run(tuple(f"{name}={value}" for name, value in changes.items()), gan_steps)
    print(f"\nA warm run with {gan_steps:,} GAN steps takes {whole:.0f} s, {bare / whole:.0%} in bare steps.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help="any of steps, run and commands (default: all)")
    parser.add_argument("--targets", action="store_true", help="of the steps, only those with a target")
    parser.add_argument("--only", default="", help="of the steps, only those whose name holds this text")
    args = parser.parse_args()
    parts = args.parts or ("steps", "run", "commands")
    # PyTorch and the commands need room on the same GPU.
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    console.mute()
    print(f"jax {jax.__version__} on {jax.devices()[0].device_kind}")
    print(f"torch {peer.torch.__version__} on {peer.DEVICE}\n")
    if "steps" in parts:
        time_steps(lambda case: args.only in case.name and (case.has_target or not args.targets))
    if "run" in parts:
        time_share_of_steps()
    if "commands" in parts:
        time_commands()


if __name__ == "__main__":
    main()
