"""Has one tab show blocks of pictures, and hears from it when each appeared."""

from collections.abc import Sequence
from typing import NamedTuple

from eeg2img_jax.live.plan import Pace, Picture, Trial
from eeg2img_jax.live.server import Page, Tab

_LEAST_TRIALS = 10  # Fewer are not worth a block of their own.


class Onset(NamedTuple):
    time: float  # on the page's clock
    trial: Trial


class Presenter:
    """A block is begun by a tab, and is `showing` until it ends, its tab goes or `halt` is called."""

    def __init__(
        self, page: Page, pictures: Sequence[Picture], blocks: list[list[Trial]], pace: Pace
    ) -> None:
        self._page, self.pictures, self.blocks, self.pace = page, pictures, blocks, pace
        self._total = sum(map(len, blocks))
        self._tab: Tab | None = None
        self._unshown: dict[int, Trial] = {}
        self._published: tuple[object, ...] = ()
        page.pictures = [picture.path for picture in pictures]

    @property
    def showing(self) -> bool:
        return self._tab is not None

    def poll(self, ready: bool) -> list[Onset]:
        """New onsets. A block can begin only while `ready`."""
        onsets = []
        for tab, message in self._page.requests():
            kind, place, time = (message.get(key) for key in ("kind", "trial", "time"))
            if kind == "begin" and ready and self.blocks and not self.showing:
                self._begin(tab)
            elif tab is not self._tab:
                continue
            elif kind in ("end", "gone"):
                self.halt()
                ready = False
            elif isinstance(place, int) and place in self._unshown and isinstance(time, int | float):
                onsets.append(Onset(time, self._unshown.pop(place)))
        self._publish(ready)
        return onsets

    def halt(self) -> None:
        if self._tab:
            self._page.tell(self._tab, "halt")
        self.put_back(list(self._unshown.values()))
        self._tab, self._unshown = None, {}

    def put_back(self, trials: list[Trial]) -> None:
        """Trials that are still owed, so that the classes stay balanced."""
        if self.blocks and min(len(trials), len(self.blocks[0])) < _LEAST_TRIALS:
            self.blocks[0] = [*self.blocks[0], *trials]
        elif trials:
            self.blocks.insert(0, trials)

    def _begin(self, tab: Tab) -> None:
        self._tab, self._unshown = tab, dict(enumerate(self.blocks.pop(0)))
        trials = [
            {"picture": number, "pause": pause, "label": self.pictures[number].label}
            for number, pause in self._unshown.values()
        ]
        self._page.tell(tab, "block", trials=trials, show=self.pace.show)

    def _publish(self, ready: bool) -> None:
        left = sum(map(len, self.blocks)) + len(self._unshown)
        if (state := (ready, self.showing, left)) != self._published:
            self._published = state
            self._page.show(
                "study",
                ready=ready and bool(self.blocks) and not self.showing,
                shown=self._total - left,
                total=self._total,
                seconds=len(self.blocks[0]) * (self.pace.show + self.pace.pause) if self.blocks else 0,
            )
