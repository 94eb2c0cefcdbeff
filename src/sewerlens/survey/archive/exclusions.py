"""The files that a user asked to leave out."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path, PurePath

from sewerlens.core.errors import UsageError


class Exclusions:
    """A pattern names a file or folder at or below an input: its name, its path or that path's end.

    Case is ignored, and `*` and `?` are wildcards within one name.

    Attributes:
        left_out: The files that have matched.
    """

    def __init__(self, patterns: Sequence[Path], inputs: Iterable[Path]) -> None:
        if Path() in patterns:
            raise UsageError("to exclude something, give a name or a path; not an empty one")
        self._patterns = {
            pattern: (_folded(pattern), _folded(os.path.abspath(pattern))) for pattern in patterns
        }
        self._inputs = {_folded(os.path.abspath(given)) for given in inputs} if patterns else set()
        self._unused = dict.fromkeys(patterns)
        self.left_out: list[Path] = []

    def leave_out(self, path: Path) -> bool:
        """Whether that file is to be left out."""
        if not self._patterns:
            return False
        places = self._up_to_its_input(_folded(os.path.abspath(path)))
        matching = [
            pattern
            for pattern, forms in self._patterns.items()
            if any(_is_named(place, form) for place in places for form in forms)
        ]
        for pattern in matching:
            self._unused.pop(pattern, None)
        if matching:
            self.left_out.append(path)
        return bool(matching)

    def notes(self) -> list[str]:
        """On each pattern that has matched nothing, and so may be mistyped."""
        return [
            f"no footage matches '{pattern}', which was to be excluded" for pattern in self._unused
        ]

    def _up_to_its_input(self, path: PurePath) -> list[PurePath]:
        places = [path, *path.parents]
        last = next((at for at, place in enumerate(places) if place in self._inputs), 0)
        return places[: last + 1]


def _is_named(place: PurePath, pattern: PurePath) -> bool:
    """A name such as `[old]` is also taken as it stands."""
    return place.parts[-len(pattern.parts) :] == pattern.parts or place.match(str(pattern))


def _folded(path: str | Path) -> PurePath:
    return PurePath(str(path).casefold().replace("\\", "/"))
