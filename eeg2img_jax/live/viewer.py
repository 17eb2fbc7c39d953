"""Where a job's messages go: the terminal, and the page if there is one."""

from typing import Any

from eeg2img_jax.runtime import console

_MOST_NOTES = 20


class Viewer:
    """The terminal alone. `server.Page` adds the page."""

    def __init__(self) -> None:
        self._notes: list[str] = []

    @property
    def is_watched(self) -> bool:
        return False

    def show(self, kind: str, /, **state: Any) -> None:
        """Replaces the page's state of that kind."""

    def status(self, text: str, alert: bool = False, final: bool = False) -> None:
        console.say(text)
        self.show("status", text=text, alert=alert, final=final)

    def note(self, text: str) -> None:
        """Said once, and stays on the page."""
        if text not in self._notes and len(self._notes) < _MOST_NOTES:
            console.say(text)
            self._notes.append(text)
            self.show("notes", notes=self._notes)
