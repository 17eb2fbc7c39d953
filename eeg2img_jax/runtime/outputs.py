"""A folder of results. A list in it tells our files from the user's, which no command may change."""

import os
import shutil
import tempfile
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path

import msgspec
from filelock import FileLock, Timeout

from eeg2img_jax.runtime.errors import UserError
from eeg2img_jax.runtime.files import file_hash, write_json

LEDGER, _LOCK = ".eeg2img.json", ".eeg2img.lock"


@dataclass
class _Ledger:
    format: int
    command: str
    subject: str = ""
    files: dict[str, list[str]] = field(default_factory=dict)  # the digests that we gave each path
    working: list[str] = field(default_factory=list)  # files and folders that change as a job goes on
    draft: str = ""  # a folder of results that are not yet in their places


def _read_ledger(folder: Path) -> _Ledger | None:
    try:
        return msgspec.json.decode((folder / LEDGER).read_bytes(), type=_Ledger)
    except (OSError, msgspec.DecodeError):
        return None


def written_by_us(folder: Path) -> set[str]:
    """The files and folders in `folder` that a command made, as relative paths."""
    ledger = _read_ledger(folder)
    return {*ledger.files, *ledger.working} if ledger else set()


def _digest(path: Path) -> str:
    return file_hash(path)[:24]


def _remove(path: Path) -> None:
    shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink(missing_ok=True)


@dataclass(frozen=True)
class OutputFolder:
    """`overwrite` is the user's leave to replace whatever is in the way."""

    path: Path
    command: str
    overwrite: bool = False

    def refusal(self, cause: str) -> UserError:
        flag = "--out" if self.command == "generate" else "--workdir"
        return UserError(f"{self.path} {cause}. Name another {flag}, or pass --overwrite.")

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Holds the folder with a lock of the operating system's, which ends with its process."""
        self.path.mkdir(parents=True, exist_ok=True)
        path = self.path / _LOCK
        self._refuse([_LOCK] if os.path.lexists(path) and path.lstat().st_size else [])  # ours is empty
        lock = FileLock(path, timeout=0)
        try:
            lock.acquire()
        except Timeout:
            raise UserError(
                f"Another run is using {self.path}. Wait for it, or name another folder."
            ) from None
        try:
            yield
        finally:
            lock.release()

    def claim(
        self,
        results: Collection[str],
        working: Collection[str] = (),
        subject: str = "",
        earlier: bool = False,
    ) -> None:
        """Raises unless all these names are free or ours, so that a job stops before it starts.

        `results` are the names or globs of the files that `publish` will get. The job itself writes
        `working`. `subject` tells what the results are about: those of another are not replaced unasked.
        `earlier` says that release 0.1.0, which kept no list, ran this very job here.
        """
        ledger = _read_ledger(self.path)
        if ledger is None:
            self._refuse([LEDGER] * os.path.lexists(self.path / LEDGER))
            ledger = _Ledger(1, self.command, subject)
            if earlier:
                ledger.files = {name: [_digest(self.path / name)] for name in self._present(results)}
                ledger.working = list(working)
        elif (ledger.command, ledger.subject) != (self.command, subject) and not self.overwrite:
            other = " on other data or settings" * (ledger.command == self.command)
            if any(os.path.lexists(self.path / name) for name in (*ledger.files, *ledger.working)):
                raise self.refusal(f"holds the results of `eeg2img {ledger.command}`{other}")
        taken = [name for name in working if name not in ledger.working and os.path.lexists(self.path / name)]
        self._refuse([*self._foreign(ledger, self._present(results)), *taken])
        ledger.command, ledger.subject = self.command, subject
        ledger.working = sorted({*ledger.working, *working})
        self._keep(ledger)

    def clear(self) -> None:
        """Removes what we wrote, and nothing else."""
        ledger = self._ledger()
        ours = {*ledger.files} - {*self._foreign(ledger, ledger.files)}
        for name in (*ours, *ledger.working):
            if (self.path / name).resolve().is_relative_to(self.path.resolve()):
                _remove(self.path / name)

    @property
    def is_whole(self) -> bool:
        """False if a job was killed while its results took their places."""
        return not self._ledger().draft

    def publish(self, write: Callable[[Path], None]) -> None:
        """`write` fills a draft folder. Its files take their places only when all are written."""
        ledger = self._ledger()
        was_whole = not ledger.draft
        if ledger.draft.startswith(".draft-"):
            _remove(self.path / Path(ledger.draft).name)
        draft = Path(tempfile.mkdtemp(prefix=".draft-", dir=self.path))
        ledger.draft = draft.name
        self._keep(ledger)
        try:
            write(draft)
            new = {
                p.relative_to(draft).as_posix(): _digest(p) for p in sorted(draft.rglob("*")) if p.is_file()
            }
            self._refuse(self._foreign(ledger, new))
        except BaseException:
            shutil.rmtree(draft)
            ledger.draft = "" if was_whole else ledger.draft
            self._keep(ledger)
            raise
        # Until all are moved, a file may be the earlier one or the new one.
        ledger.files |= {name: [*ledger.files.get(name, ()), digest] for name, digest in new.items()}
        self._keep(ledger)
        for name in new:
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            (draft / name).replace(self.path / name)
        shutil.rmtree(draft)
        ledger.files, ledger.draft = ledger.files | {name: [digest] for name, digest in new.items()}, ""
        self._keep(ledger)

    def _ledger(self) -> _Ledger:
        return _read_ledger(self.path) or _Ledger(1, self.command)

    def _keep(self, ledger: _Ledger) -> None:
        self.path.mkdir(parents=True, exist_ok=True)
        write_json(self.path / LEDGER, asdict(ledger))

    def _present(self, patterns: Collection[str]) -> list[str]:
        folders = {self.path / Path(pattern).parent for pattern in patterns} - {self.path}
        found = [path for pattern in patterns for path in sorted(self.path.glob(pattern))]
        in_the_way = [path for path in folders if os.path.lexists(path) and not path.is_dir()]
        return [path.relative_to(self.path).as_posix() for path in found + in_the_way]

    def _foreign(self, ledger: _Ledger, names: Iterable[str]) -> list[str]:
        def is_ours(name: str) -> bool:
            path = self.path / name
            return name in ledger.working or (path.is_file() and _digest(path) in ledger.files.get(name, ()))

        return [name for name in names if os.path.lexists(self.path / name) and not is_ours(name)]

    def _refuse(self, names: list[str]) -> None:
        if names and not self.overwrite:
            more = f" and {len(names) - 3:,} more" * (len(names) > 3)
            raise self.refusal(
                f"already holds {', '.join(names[:3])}{more}, which this command did not write"
            )
