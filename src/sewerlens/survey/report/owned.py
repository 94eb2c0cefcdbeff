"""A folder that is shared with people and other processes. Only our own files are replaced."""

import os
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import BaseFileLock, FileLock

from sewerlens.core.drafts import draft_folder
from sewerlens.core.errors import ReportError
from sewerlens.core.files import file_hash
from sewerlens.core.manifest import Record
from sewerlens.core.versioned import read_versioned, write_versioned

LEDGER = "written_files.json"
# Locks and a cache. Nothing is lost with it.
SCRATCH = ".sewerlens"


class Ledger(Record):
    """The names that SewerLens wrote in a folder, each with the hashes that it may have.

    Attributes:
        files: While files are being replaced, they have the old hash and the new. A folder has
            none, nor has a record that is read before it is written: whatever it holds is ours.
        finished: False while files are being replaced, and after a kill in the middle of that.
    """

    format_version: int = 1
    files: dict[str, tuple[str, ...]]
    finished: bool = True


def lock_for(folder: Path, name: str = "folder") -> BaseFileLock:
    """A lock that holds between processes, and on a shared drive between machines."""
    return FileLock(folder / SCRATCH / f"{name}.lock")


class OwnedFolder:
    """Replaces files in `path`, and refuses any that someone else wrote or has changed.

    Args:
        path: The folder, which need not exist.
        records: The names that are not hashed.
        unlisted: Gives the names that are ours if there is no ledger, as in an older report.
    """

    def __init__(
        self, path: Path, records: Collection[str], unlisted: Callable[[], Iterable[str]]
    ) -> None:
        self.path = path
        self._records = records
        self._unlisted = unlisted

    def ledger(self) -> Ledger:
        """As it is now."""
        if (self.path / LEDGER).exists():
            return read_versioned(Ledger, self.path / LEDGER, ReportError)
        return Ledger(files=dict.fromkeys(self._unlisted(), ()), finished=False)

    def check(self, names: Iterable[str]) -> None:
        """Raise `ReportError`, with their names, if any of these could not be written."""
        present = [name for name in names if os.path.lexists(self.path / name)]
        ledger = self.ledger()
        while changed := [name for name in present if not self._is_as_written(name, ledger)]:
            # Another process may just have replaced them. It lists each before it writes it.
            looked_at, ledger = ledger, self.ledger()
            if ledger == looked_at:
                raise ReportError(self._refusal(changed, ledger))

    @contextmanager
    def replacing(self, last: str) -> Iterator[Path]:
        """A hidden folder whose files are published if the block ends well."""
        with draft_folder(self.path, self.path) as hidden:
            (draft := hidden / "files").mkdir()
            yield draft
            self.publish(draft, last)

    def publish(
        self, draft: Path, last: str, remove: Iterable[str] = (), *, finished: bool = True
    ) -> None:
        """Move the files below `draft` to their places here. Hold the folder's lock.

        Args:
            draft: A folder on the same drive.
            last: The file that tells readers of the change, and so is moved last.
            remove: Names to delete, if they are ours and unchanged.
            finished: False if more must follow before the folder is in order.
        """
        new = {path.name: self._hashes(path) for path in draft.iterdir()}
        self.check(new)
        ledger = self.ledger()
        stale = [name for name in remove if name not in new and self._is_as_written(name, ledger)]
        either = {
            name: (*self._hashes(self.path / name), *hashes)
            for name, hashes in new.items()
            if (self.path / name).exists()
        }
        self._write(Ledger(files=ledger.files | new | either, finished=False))
        for name in stale:
            (self.path / name).unlink(missing_ok=True)
        files = [path for path in draft.rglob("*") if path.is_file()]
        # Pictures go before the records that name them.
        for path in sorted(files, key=lambda path: (path == draft / last, -len(path.parts))):
            target = self.path / path.relative_to(draft)
            target.parent.mkdir(parents=True, exist_ok=True)
            path.replace(target)
        kept = {name: hashes for name, hashes in ledger.files.items() if name not in stale}
        self._write(Ledger(files=kept | new, finished=finished))

    def _refusal(self, names: list[str], ledger: Ledger) -> str:
        if foreign := [name for name in names if name not in ledger.files]:
            return (
                f"{self.path} holds {', '.join(foreign)}, which SewerLens did not write; "
                "move that away, or choose another folder"
            )
        return (
            f"{self.path}: {', '.join(names)} has been changed since SewerLens wrote it; "
            "rename it to keep the changes, or delete it"
        )

    def _write(self, ledger: Ledger) -> None:
        in_order = ledger.model_copy(update={"files": dict(sorted(ledger.files.items()))})
        write_versioned(in_order, self.path / LEDGER)

    def _is_as_written(self, name: str, ledger: Ledger) -> bool:
        if name not in ledger.files or not (self.path / name).exists():
            return name in ledger.files
        hashes = ledger.files[name]
        return not hashes or bool(set(self._hashes(self.path / name)) & set(hashes))

    def _hashes(self, path: Path) -> tuple[str, ...]:
        is_unhashed = path.is_dir() or path.name in self._records
        return () if is_unhashed else (file_hash(path)[:16],)
