"""The training loop of every stage."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from clu import metrics as clu_metrics
from jaxtyping import Array, PRNGKeyArray

from eeg2img_jax.models import sharding
from eeg2img_jax.runtime import console, devices
from eeg2img_jax.runtime.compile_cache import forget_old_programs
from eeg2img_jax.runtime.errors import RunError
from eeg2img_jax.runtime.files import content_hash
from eeg2img_jax.training.feeding import Source as Source
from eeg2img_jax.training.feeding import fed_from_host, fits_a_device, key_of

Variables = dict[str, Any]
Row = dict[str, Any]


@dataclass(frozen=True)
class Stage:
    """What the loop needs to train one network, or one pair of networks."""

    name: str
    steps: int
    init: Callable[[PRNGKeyArray], Any]  # key -> state
    # (state, batch, the key that the batch was drawn with) -> state, metrics
    step: Callable[[Any, Any, PRNGKeyArray], tuple[Any, dict[str, Array]]]
    source: Source
    metrics: tuple[str, ...]  # the names that `step` returns
    weights: Callable[[Any], Variables]  # the part of the state that outlives training
    # weights -> validation figures. Weights with the highest "score" are kept; None keeps the last.
    evaluate: Callable[[Variables], dict[str, float]] | None = None
    evaluate_every: int = 100
    memory_keys: str = "its batch_size"  # what to lower when the device is full


class Carry(NamedTuple):
    """All that lives on the device from one step to the next."""

    state: Any
    averages: clu_metrics.Collection  # since the last log line
    step: Array  # steps done
    first_bad_step: Array  # where a metric was first not finite, or 0
    seed: Array  # raw key data, which unlike a typed key can be stored


@dataclass
class Progress:
    """All that a checkpoint holds, in NumPy. Once training ends, `weights` is the result."""

    carry: Carry
    weights: Variables
    kept: Row = field(default_factory=dict)  # the step and validation figures of `weights`
    history: list[Row] = field(default_factory=list)


class Observer:
    """Watches a stage. This one keeps nothing; `training.keeper.Keeper` keeps checkpoints and logs."""

    log_every = 50
    checkpoint_every = 0

    def resume(self, empty: Progress) -> Progress | None:
        return None

    def log(self, row: Row) -> None:
        pass

    def wants_checkpoint(self, step: int) -> bool:
        return False

    def save(self, progress: Progress) -> None:
        pass


def stage_functions(stage: Stage) -> tuple[Callable[[Array], Carry], Callable[[Carry, Any], Carry]]:
    """The two programs that are compiled: seed -> carry, and (carry, data) -> carry."""
    averages = clu_metrics.Collection.create(
        **{name: clu_metrics.Average.from_output(name) for name in stage.metrics}
    )

    def start(seed: Array) -> Carry:
        return Carry(stage.init(key_of(seed, 0)), averages.empty(), jnp.int32(0), jnp.int32(0), seed)

    def advance(carry: Carry, data: Any) -> Carry:
        step = carry.step + 1
        key = key_of(carry.seed, step)
        state, values = stage.step(carry.state, stage.source.batch(data, key), key)
        finite = jnp.isfinite(jnp.stack(list(values.values()))).all()
        first_bad_step = jnp.where(finite | (carry.first_bad_step > 0), carry.first_bad_step, step)
        merged = carry.averages.merge(averages.single_from_model_output(**values))
        return Carry(state, merged, step, first_bad_step, carry.seed)

    return start, advance


def stage_seed(seed: int, name: str) -> np.ndarray:
    return np.array([seed, int(content_hash(name)[:8], 16)], np.uint32)


def _diverged(stage: Stage, step: int) -> RunError:
    return RunError(
        f"The {stage.name} stage diverged: its loss or weights are not finite at step {step}. Checkpoints "
        "from before that step are kept. Lower its learning_rate, in a new workdir."
    )


def _take_log_line(stage: Stage, carry: Carry) -> tuple[Carry, Row]:
    """Reads the averages from the device and empties them."""
    averages, first_bad_step = devices.unreplicate((carry.averages, carry.first_bad_step))
    if first_bad_step:
        raise _diverged(stage, int(first_bad_step))
    emptied = devices.replicate(jax.tree.map(np.zeros_like, averages))
    values = {name: float(value) for name, value in averages.compute().items()}
    return carry._replace(averages=emptied), values


def _validate(stage: Stage, carry: Carry, progress: Progress, step: int) -> Row:
    weights = devices.unreplicate(stage.weights(carry.state))
    if not all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(weights)):
        raise _diverged(stage, step)
    figures = (
        {name: float(value) for name, value in stage.evaluate(weights).items()} if stage.evaluate else {}
    )
    if figures.get("score", 0) >= progress.kept.get("score", -np.inf):
        progress.weights, progress.kept = weights, {"step": step, **figures}
    return {f"validation_{name}": value for name, value in figures.items()}


def stage_runner(
    stage: Stage, seed: np.ndarray, from_host: bool
) -> Callable[[Carry, int, int], tuple[Carry, int]]:
    """(carry, steps done, the step to stop at) -> carry, steps done. It may stop sooner."""
    if from_host:
        batch_of = fed_from_host(stage.source, seed, stage.steps)
        given = replace(stage, source=Source((), lambda batch, key: batch))
        take = devices.sharded_step(stage_functions(given)[1])
        return lambda carry, done, stop: (take(carry, batch_of(done + 1)), done + 1)
    advance, data = stage_functions(stage)[1], devices.replicate(stage.source.data, read_only=True)
    if not many_steps_a_call():
        once = devices.sharded_step(advance)
        return lambda carry, done, stop: (once(carry, data), done + 1)

    def until(carry: Carry, data: Any, stop: Array) -> Carry:
        return jax.lax.while_loop(lambda carry: carry.step < stop, lambda carry: advance(carry, data), carry)

    many = devices.sharded_step(until)
    return lambda carry, done, stop: (many(carry, data, devices.replicate(np.int32(stop))), stop)


def many_steps_a_call() -> bool:
    """On a CPU, convolutions within a loop run many times slower."""
    return not sharding.on_cpu()


def run_stage(stage: Stage, seed: int, observer: Observer | None = None, from_host: bool = False) -> Progress:
    """Trains `stage`, or what is left of it. `from_host` feeds even data that would fit the devices."""
    forget_old_programs()
    observer = observer or Observer()
    start = stage_functions(stage)[0]
    # It runs once, so optimising it would cost more than it saves.
    start = jax.jit(start, compiler_options={"xla_backend_optimization_level": 0})
    raw_seed = stage_seed(seed, stage.name)
    zeros = jax.tree.map(lambda leaf: np.zeros(leaf.shape, leaf.dtype), start.eval_shape(raw_seed))
    progress = observer.resume(Progress(zeros, stage.weights(zeros.state)))
    progress = progress or Progress(jax.device_get(start(raw_seed)), stage.weights(zeros.state))
    done = int(progress.carry.step)
    if done >= stage.steps:
        return progress

    carry, step = devices.replicate(progress.carry), done
    run = stage_runner(stage, raw_seed, from_host or not fits_a_device(stage.source))
    periods = observer.log_every, observer.checkpoint_every, stage.evaluate_every * bool(stage.evaluate)
    with console.progress(stage.name, stage.steps, "step", done) as bar:
        while (before := step) < stage.steps:
            stop = min(stage.steps, *((step // period + 1) * period for period in periods if period))
            carry, step = run(carry, step, stop)
            if sharding.on_cpu():  # The host is the device: running ahead would only delay Ctrl-C.
                carry.step.block_until_ready()
            if before == done:
                bar.unpause()  # keeps compilation out of the time left
            bar.update(step - before)
            last = step == stage.steps
            validating = last or (stage.evaluate is not None and step % stage.evaluate_every == 0)
            if validating or step % observer.log_every == 0:
                carry, values = _take_log_line(stage, carry)
                figures = _validate(stage, carry, progress, step) if validating else {}
                bar.set_postfix(values, refresh=False)
                progress.history.append({"stage": stage.name, "step": step, **values, **figures})
                observer.log(progress.history[-1])
            if observer.wants_checkpoint(step) or last:
                progress.carry = devices.unreplicate(carry)
                finite = all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(progress.carry))
                if progress.carry.first_bad_step or not finite:
                    raise _diverged(stage, int(progress.carry.first_bad_step) or step)
                observer.save(progress)
    return progress
