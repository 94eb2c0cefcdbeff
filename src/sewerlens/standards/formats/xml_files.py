"""Reads and writes large XML files piece by piece, with entities and the network off."""

import re
import uuid
from collections.abc import Collection, Iterable, Iterator
from functools import lru_cache
from pathlib import Path
from sys import intern
from typing import Any

from lxml import etree

from sewerlens.core.errors import ExchangeError
from sewerlens.core.files import staged
from sewerlens.standards.formats.values import Fields
from sewerlens.standards.inspections import Log

Element = etree._Element

GML = "http://www.opengis.net/gml"
_SAFE: dict[str, Any] = {"resolve_entities": False, "no_network": True, "load_dtd": False}
_FORBIDDEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


@lru_cache(maxsize=4096)
def local_name(tag: str) -> str:
    """Without its namespace, which varies between programs and versions."""
    return intern(tag.rpartition("}")[2].rpartition(":")[2])


def root_of(path: Path) -> Element:
    """The outermost element, of which no more than its start is read."""
    try:
        with path.open("rb") as file:
            _, root = next(etree.iterparse(file, events=("start",), **_SAFE))
    except etree.XMLSyntaxError as error:
        raise ExchangeError(_syntax_fault(path, error)) from error
    if root.getroottree().docinfo.doctype:
        raise ExchangeError(f"{path}, line 1: a DOCTYPE is not allowed in an exchange file")
    return root


def _syntax_fault(path: Path, error: etree.XMLSyntaxError) -> str:
    cause = " ".join(re.sub(r", line \d+, column \d+$", "", str(error.msg)).split())
    return f"{path}, line {max(error.lineno or 1, 1)}: not well-formed XML: {cause}"


def read_pieces(path: Path, tags: Collection[str], log: Log) -> Iterator[Element]:
    """Each element with one of the tags, until the file ends or breaks. Fills in `log.frame`.

    An element for which the caller adds an inspection to the log gives way to it in the frame.
    """
    root_of(path)
    marker, parts = f"part-{uuid.uuid4().hex}", list[str | int]()
    with path.open("rb") as file:
        reader = etree.iterparse(
            file,
            tag=[f"{{*}}{tag}" for tag in tags],
            remove_comments=True,
            remove_pis=True,
            **_SAFE,
        )
        try:
            for _, element in reader:
                count, errors = len(log.inspections), len(log.errors)
                yield element
                if len(log.inspections) > count:
                    parts.append(count)
                else:
                    parts.append("" if len(log.errors) > errors else _text_of(element))
                element.clear(keep_tail=True)
                element.tag = marker
        except etree.XMLSyntaxError as error:
            log.errors.append(f"{_syntax_fault(path, error)}; nothing after it was read")
            return
    between = re.split(f"<{marker}[^>]*/>", _text_of(reader.root))
    # The pieces are written without a prefix, and take the root's namespace.
    if not reader.root.prefix and len(between) == len(parts) + 1:
        log.frame = [part for pair in zip(between, [*parts, "\n"], strict=True) for part in pair]


def _text_of(element: Element) -> str:
    return etree.tostring(element, encoding="unicode", with_tail=False)


class ElementFields(Fields):
    """The text below an element, by paths such as `AAE/Point/pos` and `ABL/@ADE`.

    `containers` are left out of the paths. Elements named `row` are gathered in `rows`.
    """

    def __init__(
        self, element: Element, path: Path, containers: Collection[str] = (), row: str = ""
    ) -> None:
        super().__init__({}, path, element.sourceline or 1)  # type: ignore[arg-type]
        self.rows: list[Element] = []
        self._element, self._containers, self._row = element, containers, row
        self._gather(element, "")

    def _gather(self, parent: Element, prefix: str) -> None:
        seen: dict[str, int] = {}
        for child in parent:
            name = local_name(child.tag)
            if name == self._row:
                self.rows.append(child)
                continue
            if not prefix and name in self._containers:
                self._gather(child, "")
                continue
            count = seen[name] = seen.get(name, 0) + 1
            key = intern(f"{prefix}{name}" if count == 1 else f"{prefix}{name}[{count}]")
            for attribute, value in child.items():
                self.rest[f"{key}/@{local_name(attribute)}"] = str(value)
            if len(child):
                self._gather(child, f"{key}/")
            elif child.text:
                self.rest[key] = child.text.strip()

    def fault(self, name: str, cause: str) -> ExchangeError:
        """An error that names the field's own line."""
        tag = name.rpartition("/")[2]
        for element in self._element.iter():
            if local_name(element.tag) == tag:
                self.line = element.sourceline or self.line  # type: ignore[assignment]
                break
        return super().fault(name, cause)


def add_fields(
    parent: Element, fields: Iterable[tuple[str, str | None]], gml: bool = False
) -> None:
    """Add the elements that `ElementFields` reads as these paths. `gml`: those below the first."""
    made: dict[str, Element] = {"": parent}

    def element_at(path: str) -> Element:
        if path not in made:
            above, _, name = path.rpartition("/")
            tag = name.partition("[")[0]
            made[path] = (
                etree.SubElement(element_at(above), f"{{{GML}}}{tag}", nsmap={"gml": GML})
                if gml and above
                else etree.SubElement(element_at(above), tag)
            )
        return made[path]

    for path, text in fields:
        if text is not None:
            holder, _, attribute = path.partition("/@")
            clean = text if text.isprintable() else _FORBIDDEN.sub(" ", text)
            if attribute:
                element_at(holder).set(attribute, clean)
            else:
                element_at(path).text = clean or None


def piece_text(element: Element, depth: int) -> str:
    """Indented for its depth in the file."""
    etree.indent(element, level=depth)
    return _text_of(element)


def refill(frame: list[str | int], pieces: Iterable[tuple[int, str]]) -> Iterator[str]:
    """A source's own text, with the piece for each of its inspections that could be written."""
    parts = iter(frame)
    for position, piece in pieces:
        for part in parts:
            if part == position:
                break
            if isinstance(part, str):
                yield part
        yield piece
    yield from (part for part in parts if isinstance(part, str))


def write_xml(path: Path, texts: Iterable[str]) -> None:
    """In the encoding that both formats' own examples have."""
    with (
        staged(path) as draft,
        draft.open("w", encoding="iso-8859-1", errors="xmlcharrefreplace") as file,
    ):
        file.write('<?xml version="1.0" encoding="ISO-8859-1"?>\n')
        file.writelines(texts)
