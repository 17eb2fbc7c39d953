"""What makes a stage survive: checkpoints, logs, and stopping cleanly on a signal."""

import json
import signal
import sys
import threading
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import jax
import numpy as np

from eeg2img_jax.runtime import console, hosts
from eeg2img_jax.runtime.errors import StoppedError
from eeg2img_jax.runtime.files import to_json, write_text
from eeg2img_jax.training import checkpoint
from eeg2img_jax.training.loop import Observer, Progress, Row, Stage, run_stage

_SECONDS_BETWEEN_CHECKPOINTS = 120


def _event_writer(folder: Path) -> Any:
    # tensorboardX would spend seconds on importing PyTorch, for a type hint. None makes that import fail.
    hidden = sys.modules.setdefault("torch", None) is None  # type: ignore[arg-type]
    try:
        from tensorboardX import SummaryWriter
    finally:
        if hidden:
            del sys.modules["torch"]
    return SummaryWriter(str(folder))


class Keeper(Observer):
    """Keeps one stage's checkpoints in `folder`, and its log lines in `workdir`."""

    def __init__(
        self, stage: Stage, folder: Path, workdir: Path, checkpoint_every: int, log_every: int
    ) -> None:
        self.stage, self.folder, self.workdir = stage, folder, workdir
        self.checkpoint_every, self.log_every = checkpoint_every, log_every
        self.saved_at = time.monotonic()
        self.signal = 0
        self.events: Any = None

    def run(self, seed: int, from_host: bool = False) -> Progress:
        with ExitStack() as stack:
            if threading.current_thread() is threading.main_thread():
                for number in (signal.SIGINT, signal.SIGTERM):
                    stack.callback(signal.signal, number, signal.signal(number, self._note_signal))
            stack.callback(lambda: self.events and self.events.close())
            progress = run_stage(self.stage, seed, self, from_host)
        self._stop_if_asked(int(progress.carry.step))
        return progress

    def _note_signal(self, number: int, frame: Any) -> None:
        self.signal = number

    def _stop_if_asked(self, step: int) -> None:
        if hosts.on_any_process(bool(self.signal)):
            message = (
                f"Stopped, and saved the {self.stage.name} stage at step {step}. The same command resumes."
            )
            raise StoppedError(message, self.signal or signal.SIGTERM)

    def resume(self, empty: Progress) -> Progress | None:
        arrays = {"carry": empty.carry, "weights": empty.weights}
        found = hosts.on_first_process(lambda: checkpoint.restore(self.folder, arrays))
        arrays, record = found or (arrays, {"kept": {}, "history": []})
        hosts.on_first_process(lambda: self._rewind_logs(record["history"]))
        arrays, record = hosts.from_first_process(arrays), hosts.json_from_first_process(record)
        step = int(arrays["carry"].step)
        if 0 < step < self.stage.steps:
            console.say(f"Resuming the {self.stage.name} stage at step {step}.")
        return Progress(**arrays, **record) if step else None

    def _rewind_logs(self, history: list[Row]) -> None:
        """Drops what this stage logged after its checkpoint, so the logs equal an unbroken run's."""
        path, mark = self.workdir / "metrics.jsonl", to_json({"stage": self.stage.name}, indent=None)[:-1]
        lines = path.read_text(encoding="utf-8").splitlines(keepends=True) if path.exists() else []
        place = next((index for index, line in enumerate(lines) if line.startswith(mark)), len(lines))
        before, after = (
            [line for line in part if line.endswith("\n") and not line.startswith(mark)]
            for part in (lines[:place], lines[place:])
        )
        write_text(path, "".join([*before, *(json.dumps(row) + "\n" for row in history), *after]))
        events = self.workdir / "tensorboard" / self.stage.name
        for earlier in events.glob("events.out.tfevents.*"):
            earlier.unlink()
        self.events = _event_writer(events)
        for row in history:
            self._add_events(row)

    def _add_events(self, row: Row) -> None:
        for name, value in row.items():
            if self.events and isinstance(value, float):
                self.events.add_scalar(f"{self.stage.name}/{name}", np.float32(value), row["step"])

    def log(self, row: Row) -> None:
        def append() -> None:
            with (self.workdir / "metrics.jsonl").open("a", encoding="utf-8") as file:
                file.write(json.dumps(row) + "\n")
            self._add_events(row)

        hosts.on_first_process(append)

    def wants_checkpoint(self, step: int) -> bool:
        if self.checkpoint_every and step % self.checkpoint_every == 0:
            return True
        # Hosts must agree, which costs a round trip, so they ask each other only at log lines.
        if jax.process_count() > 1 and step % self.log_every:
            return False
        overdue = (
            not self.checkpoint_every and time.monotonic() - self.saved_at > _SECONDS_BETWEEN_CHECKPOINTS
        )
        return hosts.on_any_process(overdue or bool(self.signal))

    def save(self, progress: Progress) -> None:
        step, arrays = int(progress.carry.step), {"carry": progress.carry, "weights": progress.weights}
        record = {"kept": progress.kept, "history": progress.history}
        hosts.on_first_process(lambda: checkpoint.save(self.folder, step, arrays, record))
        self.saved_at = time.monotonic()
        self._stop_if_asked(step)
