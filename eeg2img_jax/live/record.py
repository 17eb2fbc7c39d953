"""The job behind `eeg2img record`."""

from collections.abc import Callable

from eeg2img_jax.data.readers.text import counted
from eeg2img_jax.live.bids import Run, Session
from eeg2img_jax.live.monitor import Monitor
from eeg2img_jax.live.plan import Trial
from eeg2img_jax.live.presenter import Onset, Presenter
from eeg2img_jax.live.server import Page
from eeg2img_jax.live.source import Source


class Recorder:
    """Writes a run for each block that the presenter shows. A trial is listed once its signal is on disk."""

    def __init__(
        self,
        source: Source,
        stream_time: Callable[[float], float],
        presenter: Presenter,
        session: Session,
        page: Page,
    ) -> None:
        self._source, self._stream_time, self._presenter = source, stream_time, presenter
        self._session, self._page, self._monitor = session, page, Monitor(source, page)
        self._run: Run | None = None
        self._run_start = 0  # in the timeline
        self._waiting: list[Onset] = []
        self._missed: list[Trial] = []
        self.trials = 0

    def record(self) -> None:
        """Returns when all blocks are recorded, or the source ends."""
        try:
            while (self._presenter.blocks or self._run) and self.step():
                pass
        finally:
            self._close_run()
        self._page.show("status", text=self.summary(), final=True)

    def summary(self) -> str:
        if not self._session.folder:
            return "Nothing was recorded."
        dropouts = f" The signal had {counted(self._monitor.dropouts, 'dropout')}." * bool(
            self._monitor.dropouts
        )
        return f"Recorded {counted(self.trials, 'trial')} in {self._session.folder}.{dropouts}"

    def step(self) -> bool:
        monitor, presenter = self._monitor, self._presenter
        if (chunk := self._source.pull()) is None:
            return False
        breaks = monitor.take(chunk)
        if self._run:
            self._run.append(chunk.x)
            for place in breaks:
                if place > self._run_start:
                    self._run.add_dropout(place - self._run_start)
        onsets = presenter.poll(ready=not self._run and not monitor.lost and monitor.timeline.stop > 0)
        self._waiting += [onset._replace(time=self._stream_time(onset.time)) for onset in onsets]
        if presenter.showing and not self._run:
            self._run, self._run_start = self._session.new_run(self._source.stream), monitor.timeline.stop
        self._list_trials()
        if monitor.lost and presenter.showing:
            presenter.halt()
            self._page.note("The block stopped when the signal did. Its other pictures are shown later.")
        if not presenter.showing and (monitor.lost or not self._waiting):
            self._close_run()
        if not presenter.showing:  # The browser's time goes to the pictures.
            monitor.draw()
        return True

    def _list_trials(self) -> None:
        timeline, seconds = self._monitor.timeline, self._presenter.pace.show
        length = round(seconds * timeline.rate_hz)
        while self._run and self._waiting and timeline.has_passed(self._waiting[0].time + seconds):
            time, trial = self._waiting.pop(0)
            sample = timeline.sample_at(time)
            if sample is None or not self._run_start <= sample <= timeline.stretch(sample)[1] - length:
                self._missed.append(trial)
            else:
                self._run.add_trial(
                    sample - self._run_start, seconds, self._presenter.pictures[trial.picture]
                )
                self.trials += 1

    def _close_run(self) -> None:
        if self._run:
            run, self._run = self._run, None
            run.close()
            if owed := [*self._missed, *(onset.trial for onset in self._waiting)]:
                self._page.note("Pictures that fell in a dropout are shown again.")
                self._presenter.put_back(owed)
            self._missed, self._waiting = [], []
