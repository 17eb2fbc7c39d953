"""Times this project beside PyTorch in one process, and prints a table of medians and ratios."""

import argparse
import math
import operator
import os
import re
import statistics
import time
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import jax

from benchmarks import features, ours, peer, peer_feature_gan
from benchmarks.commands import time_commands, time_large_studies, time_whole_run
from benchmarks.shapes import KUMAR, LARGE, Work
from eeg2img_jax.config import load_config, override
from eeg2img_jax.models.sharding import on_cpu
from eeg2img_jax.runtime import console
from eeg2img_jax.vision.pretrained import Dino, Inception, ResNet

_ROUNDS, _ROUND_SECONDS, _WARM_SECONDS = 5, 1.0, 2.0


class Case(NamedTuple):
    name: str
    ours: Callable[[], Work]
    peer: Callable[[peer.Mode], Work]
    has_target: bool = True
    steps: int = 1  # in one call of ours; the peer's call takes one


def cases(weights: str) -> Iterator[Case]:
    width, steps = 32 if on_cpu() else 64, ours.steps_a_call()
    # AdamW on both sides: PyTorch's Muon works in bfloat16, which most CPUs only emulate.
    paper = load_config("paper", {"gan.width": width, "encoder.optimizer": "adamw"})
    default = load_config("default", {"eval.weights": weights})
    larger = {"data.image_size": 128, "gan.batch_size": 32, "encoder.batch_size": 8 if on_cpu() else 64}
    large_paper = override(paper, larger | {"gan.width": width // 2})
    for recipe, config, shape, step in (
        ("paper", paper, KUMAR, peer.gan_step),
        ("default", default, KUMAR, peer_feature_gan.gan_step),
        ("paper", large_paper, LARGE, peer.gan_step),
        ("default", override(default, larger | {"gan.width": width}), LARGE, peer_feature_gan.gan_step),
    ):
        size = f"{config.data.image_size} px, {shape.classes} classes"
        name = f"GAN step, {recipe}: {size}, width {config.gan.width}, batch {config.gan.batch_size}"
        yield Case(name, partial(ours.gan_step, config, shape), partial(step, config, shape), True, steps)
    for network, count in ((Inception, 16), (ResNet, 256), (Dino, 32)):
        count = count if on_cpu() else 2048
        sides = partial(features.ours, network, count, weights), partial(features.peer, network, count)
        yield Case(f"Features, {network.release.title}: {count:,} images", *sides)
    for config, shape in ((paper, KUMAR), (large_paper, LARGE)):
        name = (
            f"Encoder step, C-former: {shape.channels} × {shape.samples}, batch {config.encoder.batch_size}"
        )
        sides = (partial(side.encoder_step, config, shape) for side in (ours, peer))
        yield Case(name, *sides, False, steps)
    sides = (partial(side.classifier_step, paper, KUMAR) for side in (ours, peer))
    yield Case("Image classifier step", *sides, False, steps)
    for count, batch_size in ((1, 1), (1000, 50) if on_cpu() else (10_000, 1000)):
        sides = (
            partial(side.generation, paper, KUMAR, count=count, batch_size=batch_size)
            for side in (ours, peer)
        )
        yield Case(f"Windows to images: {count:,}", *sides, False)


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


def time_steps(chosen: Iterable[Case], compiled: bool) -> None:
    print("| Work | Ours, ms | Eager, ms | Tuned, ms | Compiled, ms | Against eager | Against the best |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    modes = [
        peer.Mode(tuned=False),
        peer.Mode(tuned=True),
        *[peer.Mode(tuned=True, compiled=True)] * compiled,
    ]
    for case in chosen:
        own, *others = medians([case.ours(), *map(case.peer, modes)])
        own /= case.steps
        times = [f"{1000 * seconds:,.{1 if on_cpu() else 2}f}" for seconds in (own, *others)] + [""] * (
            not compiled
        )
        ratios = (f"{other / own:.2f}×" for other in (others[0], min(others)))
        print(f"| {' | '.join([case.name, *times, *ratios])} |", flush=True)
        jax.clear_caches()


def time_share_of_steps() -> None:
    changes = {"eval.pretrained": False, "data.images": "pictures"}
    if on_cpu():
        changes |= {"data.image_size": 32, "gan.width": 32, "encoder.steps": 50, "classifier.steps": 50}
    config, gan_steps = load_config("paper", changes), 50 if on_cpu() else 40_000
    each = medians([make(config, KUMAR) for make in (ours.encoder_step, ours.classifier_step, ours.gan_step)])
    bare = (
        sum(map(operator.mul, each, (config.encoder.steps, config.classifier.steps, gan_steps)))
        / ours.steps_a_call()
    )
    whole = time_whole_run(tuple(f"{name}={value}" for name, value in changes.items()), gan_steps)
    print(
        f"\nA warm run of {gan_steps:,} GAN steps takes {whole:.0f} s, {whole - bare:.0f} outside its steps."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help="any of steps, run, commands and large (default: all)")
    parser.add_argument("--targets", action="store_true", help="of the steps, only those with a target")
    parser.add_argument("--only", default="", help="of the steps, only those whose name matches this pattern")
    parser.add_argument(
        "--no-compile", action="store_true", help="leave out torch.compile, which takes minutes"
    )
    parser.add_argument(
        "--weights", default="", help="a folder with the pretrained networks, for use offline"
    )
    args = parser.parse_args()
    parts = args.parts or ("steps", "run", "commands", "large")
    # PyTorch and the commands need room on the same GPU.
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    console.mute()
    print(f"jax {jax.__version__} on {jax.devices()[0].device_kind}")
    print(f"torch {peer.torch.__version__} on {peer.DEVICE}\n")
    if "steps" in parts:
        named = (case for case in cases(args.weights) if re.search(args.only, case.name))
        time_steps((case for case in named if case.has_target or not args.targets), not args.no_compile)
    if "run" in parts:
        time_share_of_steps()
    if "commands" in parts:
        time_commands(args.weights and str(Path(args.weights).resolve()))
    if "large" in parts:
        time_large_studies()


if __name__ == "__main__":
    main()
