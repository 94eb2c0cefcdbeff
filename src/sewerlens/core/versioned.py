"""Reads and writes the JSON of SewerLens's own formats, each of which carries a version."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from sewerlens.core.errors import SewerLensError
from sewerlens.core.files import read_document, staged

Stored = TypeVar("Stored", bound=BaseModel)


def read_versioned(
    kind: type[Stored], path: Path, failure: type[SewerLensError], text: str | None = None
) -> Stored:
    """The record in the file, or in `text` from it. Any fault is raised as `failure`, by name.

    The newest version that is understood is the default of `kind`'s `format_version`.
    """
    with _named_faults(path, failure):
        stored = json.loads(read_document(path, failure) if text is None else text)
        if int(stored["format_version"]) > kind.model_fields["format_version"].default:
            raise failure(f"{path} is of a newer format; upgrade SewerLens")
        return kind.model_validate(stored)


def stored_version(path: Path, failure: type[SewerLensError]) -> int:
    """The file's `format_version`, for a format whose versions are different records."""
    with _named_faults(path, failure):
        return int(json.loads(read_document(path, failure))["format_version"])


def write_versioned(record: BaseModel, path: Path, *, durable: bool = False) -> None:
    """Whole or not at all; see `staged`."""
    with staged(path, durable=durable) as draft:
        draft.write_text(record.model_dump_json(indent=1) + "\n", encoding="utf-8")


def short_hash(text: str) -> str:
    """A name for a record, which only this text has."""
    return hashlib.sha256(text.encode()).hexdigest()[:16]


@contextmanager
def _named_faults(path: Path, failure: type[SewerLensError]) -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        fault = error.errors()[0]
        raise failure(f"{path}: {'.'.join(map(str, fault['loc']))}: {fault['msg']}") from error
    except json.JSONDecodeError as error:
        raise failure(f"{path} is damaged at line {error.lineno}: {error.msg}") from error
    except UnicodeDecodeError as error:
        raise failure(f"{path} is damaged, or not saved as UTF-8") from error
    except (ValueError, KeyError, TypeError, OverflowError, RecursionError) as error:
        raise failure(f"{path} is damaged, or was not written by SewerLens") from error
