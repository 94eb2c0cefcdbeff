"""What a dataset's folder names say: which split a file is in, and which image a label is for."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path, PurePath

from sewerlens.datasets.dataset import UNSPLIT

# Folders that say what kind of file they hold, and nothing about which frame.
_KIND_FOLDERS = frozenset(
    {"annotation", "annotations", "label", "labels", "xml", "xmls", "data", UNSPLIT}
    | {"image", "images", "img", "imgs", "jpegimages"}
)
_MASK_FOLDERS = frozenset({"SegmentationClass", "SegmentationObject"})
_SPLIT_WORD = re.compile(
    r"(?<![a-z])(?:(?P<train>train(?:ing|val)?)|(?P<val>val(?:id|idation)?)|(?P<test>test(?:ing)?))"
    r"(?![a-z])"
)

Key = tuple[str, ...]


@lru_cache(maxsize=4096)
def split_named(name: str) -> str | None:
    """The split that a name such as `valid` or `instances_train2017.json` stands for."""
    found = _SPLIT_WORD.search(name.lower())
    return found.lastgroup if found else None


def split_of(place: PurePath) -> str:
    """The split that the last telling part of a path inside the dataset stands for."""
    return next(filter(None, map(split_named, reversed(place.parts))), UNSPLIT)


def is_kind_folder(name: str) -> bool:
    """Whether a folder is like `images` or `Annotations`."""
    return name.casefold() in _KIND_FOLDERS


def own_folders(path: PurePath) -> list[str]:
    """The folders of a relative path that a user chose, such as one for each survey."""
    return [name for name in path.parts[:-1] if not is_kind_folder(name) and not split_named(name)]


class ImageIndex:
    """Finds the image for a label, among the images below `root`, in constant time."""

    def __init__(self, root: Path, images: Iterable[Path]) -> None:
        self._places: dict[Path, PurePath] = {}
        self._by_key: dict[Key, list[Path]] = defaultdict(list)
        self._by_stem: dict[str, list[Path]] = defaultdict(list)
        self._labelled: set[Path] = set()
        for image in images:
            place = PurePath(*image.parts[len(root.parts) :])
            if _MASK_FOLDERS.isdisjoint(place.parts):
                self._places[image] = place
                self._by_key[_key(place)].append(image)
                self._by_stem[_folded(place.stem)].append(image)

    def claim(self, guesses: list[PurePath], split: str) -> Path:
        """The image at the first of `guesses` that has one, or else the only one of such a name.

        The guesses are relative to the root. Their suffixes and kinds of folder only settle ties.

        Raises:
            ValueError: There is no such image, or there are several.
        """
        names = [_folded(guess.name) for guess in guesses]
        for found in self._candidates(guesses, split):
            if len(found) > 1:
                found = [one for one in found if _folded(one.name) in names] or found
            if len(found) > 1:
                found = [one for one in found if self._places[one] in guesses] or found
            if len(found) > 1:
                raise ValueError(f"its image could be {found[0]} or {found[1]}")
            if found:
                self._labelled.add(found[0])
                return found[0]
        raise ValueError(f"cannot find the image '{guesses[-1].name}'")

    def split_of(self, image: Path) -> str:
        """The split that an image's folders name."""
        return split_of(self._places[image].parent)

    def unlabelled(self) -> list[Path]:
        """The images that no label has claimed."""
        return [image for image in self._places if image not in self._labelled]

    def _candidates(self, guesses: list[PurePath], split: str) -> Iterator[list[Path]]:
        for guess in guesses:
            yield self._by_key.get(_key(guess), [])
        for guess in guesses:
            alike = self._by_stem.get(_folded(guess.stem), [])
            # Splits often number their frames alike, and a missing one must not be borrowed.
            yield [
                one for one in alike if split == UNSPLIT or self.split_of(one) in (split, UNSPLIT)
            ]


def _key(place: PurePath) -> Key:
    return (split_of(place.parent), *own_folders(place), _folded(place.stem))


def _folded(name: str) -> str:
    """A Mac may store an accent apart from its letter."""
    return unicodedata.normalize("NFC", name).casefold()
