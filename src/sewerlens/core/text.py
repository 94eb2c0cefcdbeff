"""Reads the text files that people save from editors, shells and spreadsheets."""

import codecs
from pathlib import Path
from typing import NamedTuple

from sewerlens.core.errors import SewerLensError, UsageError
from sewerlens.core.files import read_document

_FULL_WIDTH = {0xFEE0 + code: code for code in range(0x21, 0x7F)}


class Text(NamedTuple):
    """`is_assumed` if Windows-1252 was taken for a file that is not Unicode, with none named."""

    content: str
    is_assumed: bool = False


def read_text(path: Path, failure: type[SewerLensError], encoding: str | None = None) -> Text:
    """A file in Unicode or, if it is not, in the code page `encoding`; or else `failure`."""
    from bs4.dammit import UnicodeDammit  # It would slow the start of every command.

    code_page = check_encoding(encoding or "cp1252")
    data = read_document(path, failure)
    if data.startswith((b"PK\3\4", b"\xd0\xcf\x11\xe0")):
        raise failure(f"{path}: a workbook or document, not a text file; save it as CSV or text")
    if not data.removeprefix(codecs.BOM_UTF8):
        return Text("")
    text = UnicodeDammit(data, user_encodings=["utf-8", code_page])
    if text.original_encoding not in (text.detector.sniffed_encoding or "utf-8", code_page):
        raise failure(
            f"{path}: not text in Unicode or {code_page}; save it as UTF-8, "
            "or name its code page with --encoding"
        )
    return Text(text.unicode_markup or "", not encoding and text.original_encoding == code_page)


def narrowed(text: str) -> str:
    """Without the full-width digits and letters that East Asian keyboards type.

    It is not for ids or file names, which must stay as another system has them.
    """
    return text if text.isascii() else text.translate(_FULL_WIDTH)


def check_encoding(name: str) -> str:
    """Python's own name for a code page."""
    try:
        "".encode(name)
        return codecs.lookup(name).name
    except (LookupError, ValueError) as error:
        raise UsageError(f"'{name}' is not an encoding; give one such as cp1250") from error
