"""Turns a caption's lines into log entries, and passes over titles, addresses and counters."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

from sewerlens.core.tables import Unit
from sewerlens.standards.codes import CODES, unlisted
from sewerlens.standards.inspections import Entry
from sewerlens.standards.pacp_codes import FAMILIES, Meaning, meaning_of_pacp
from sewerlens.survey.distance.text import Figure, find_figures
from sewerlens.survey.logs.captions.vocabulary import CHAR_1, CHAR_2, FILLERS, SUBJECTS

# Without a code, a label or a clock position, this much of a line must be the trade's words.
_KNOWN_SHARE = 0.75

_LEADING_DISTANCE = re.compile(
    r"\W*(?:(?:dist\w*|station|pos\w*)\W*)?\d+(?:[.,]\d+)?\s*(?:(?:m|ft|feet)\b|')?\W*", re.I
)
_ENTRY_LABEL = re.compile(
    r"(?:(?:pacp|defect) ?)?(?:observation|obs|[ck]ode|description|defect|condition|zustand\w*"
    r"|beobachtung|feststellung|schaden|k(?:ü|ue?)rzel|langtext)\s*:\s*",
    re.I,
)
_EN_CODE = re.compile(r"(B[A-D][A-Z])(?:[ .-]?([A-Z])(?:[ .-]?([A-Z]))?)?\b\W*")
_SHORT_CODE = re.compile(r"\(?([A-Z]{1,5}|[CF]H\d)\b\W*")
_BARE_CODE = re.compile(r"[A-Z]{1,5}\d?")
_LEADING_MARK = re.compile(r"\(?[SFABC]\d\d?\b\W*")
_MARK = re.compile(r"(?<![\w-])([SFABC])(0\d|\d(?=\W*$|\)))\b")
_MARK_WORDS = re.compile(r"\b(?:(start(?:ed)?|anfang)|finish(?:ed)?|ende?)\W*$")
_RUNS_ON = re.compile(r"(?:at|from|von|um|bei) \d", re.I)
_MARKS = {"S": "A", "F": "B"}
_ADDRESS = re.compile(r"\b(?:street|st|road|rd|ave|avenue|lane|drive)\b|(?:strasse|str|weg)\b")
# A lateral's own survey is headed by its number.
_NUMBERED = re.compile(r"^\w+ (?:nr|no|id|#)\W*\d")
_HOUR = r"(?<![\d.,:])(1[0-2]|0?[1-9])(?![\d:]|[.,]\d)"
_O_CLOCK = r" ?(?:[o0@]\W{0,2}cl[o0]ck|uhr)"
_CLOCKS = (
    re.compile(rf"{_HOUR}(?:{_O_CLOCK})?\s*(?:to|bis|-)\s*{_HOUR}{_O_CLOCK}"),
    re.compile(rf"\b(?:from|von)\W*{_HOUR}(?:{_O_CLOCK})?\W*(?:clock )?(?:to|bis)\W*{_HOUR}"),
    re.compile(rf"{_HOUR}{_O_CLOCK}()"),
    re.compile(rf"^{_HOUR} (?:t[o0]|bis) {_HOUR}$", re.MULTILINE),
    re.compile(
        rf"\b(?:clock|lage|uhr)(?: ?(?:at|from|pos\w*))*\s*:\s*{_HOUR}"
        rf"(?:\s*(?:to|bis|-)\s*{_HOUR})?"
    ),
)
_AT_JOINT = re.compile(
    r"\b(?:at (?:a )?joint|roots \w+ joint|(?:an|in) (?:der|einer) \w*verbindung)"
)
_UNITS = {"%": "%", "mm": "mm", "degrees": "°|deg|grad"}


class CaptionEntry(NamedTuple):
    """`entry.label` is the line as it was read. `unit` is that of its distance, if shown."""

    entry: Entry
    unit: Unit | None


class _Named(NamedTuple):
    meaning: Meaning
    pacp: str | None = None


def entries_in(lines: Sequence[str]) -> list[CaptionEntry]:
    """Most captions hold one entry or none. In a list, an entry's details follow its name."""
    lines = _with_codes_joined(lines)
    found: list[tuple[int, _Named]] = []
    for position, line in enumerate(lines):
        # A description may run on into the next line.
        below = [rest for rest in lines[position + 1 :][:1] if _RUNS_ON.match(rest)]
        if not (named := _named_in(" ".join((line, *below)))):
            continue
        # A code and its description may have a line each.
        if found and found[-1][1].meaning.code == named.meaning.code and not _distance([line]):
            found[-1] = found[-1][0], _merged(found[-1][1], named)
        else:
            found.append((position, named))
    starts = [0, *(position for position, _ in found[1:])]
    return [
        _entry(named, lines[position], lines[start:end])
        for (position, named), start, end in zip(found, starts, [*starts[1:], None], strict=False)
    ]


def has_words(line: str) -> bool:
    """Whether it is more than a figure and its unit."""
    return sum(map(str.isalpha, line)) > 2


def _with_codes_joined(lines: Sequence[str]) -> list[str]:
    """A code alone could be anything, but not above the words that it stands for."""
    joined: list[str] = []
    for line in lines:
        code = joined[-1] if joined else ""
        if _BARE_CODE.fullmatch(code) and (named := _named_in(f"{code} {line}")) and named.pacp:
            joined[-1] += f" {line}"
        else:
            joined.append(line)
    return joined


def _named_in(line: str) -> _Named | None:
    """What the line logs, if anything."""
    text, is_labelled = _description(line)
    if shown := _EN_CODE.match(text):
        named = _by_en_code(Meaning(*shown.groups()), text[shown.end() :], is_labelled)
        if named:
            return named
    if shown := _SHORT_CODE.match(text):
        named = _by_short_code(shown[1], text[shown.end() :], is_labelled)
        if named:
            return named
    meaning = _described(text, is_sure=is_labelled)
    return _Named(meaning) if meaning else None


def _description(line: str) -> tuple[str, bool]:
    """The line without what leads up to its code or words, and whether that was a label."""
    text, is_labelled = unicodedata.normalize("NFKC", line).strip(), False
    for prefix in (_LEADING_DISTANCE, _ENTRY_LABEL, _LEADING_MARK):
        if found := prefix.match(text):
            text, is_labelled = text[found.end() :], is_labelled or prefix is _ENTRY_LABEL
    return text, is_labelled


def _by_en_code(meaning: Meaning, rest: str, is_labelled: bool) -> _Named | None:
    """BAD and BAG are words too, so three letters alone are not enough."""
    if unlisted(*meaning):
        return None
    described = _described(rest, is_sure=True)
    if described and described.code == meaning.code:
        return _merged(_Named(meaning), _Named(described))
    is_bare = not _words(rest) or _known_share(_words(rest)) == 1
    is_code = is_labelled or _clock(_plain(rest)) or (meaning.char_1 and is_bare)
    return _Named(meaning) if is_code else None


def _by_short_code(code: str, rest: str, is_labelled: bool) -> _Named | None:
    """Schemes give the same letters other meanings, so the words decide wherever there are any."""
    if _subject(code.lower()) or (_known_share(code.lower()) == 1 and len(code) > 2):
        return None  # A word in capitals.
    meaning = meaning_of_pacp(code)
    agreeing = _described(rest, is_sure=True)
    if meaning and agreeing and agreeing.code == meaning.code:
        return _merged(_Named(meaning, code), _Named(agreeing))
    if agreeing:
        is_code = is_labelled or code not in ("NO", "US", "DS", "UP", "TO", "KEIN", "KEINE", "OHNE")
        described = _described(rest, is_sure=is_labelled) if is_code else None
        return _Named(described) if described else None
    is_whole = code not in FAMILIES and (is_labelled or _clock(_plain(rest)))
    return _Named(meaning, code) if meaning and is_whole else None


def _described(text: str, *, is_sure: bool) -> Meaning | None:
    """The coding that the words give. Unless it `is_sure` to be an entry, they must all fit."""
    plain, words = _plain(text), _words(text)
    if not (subject := _subject(words)):
        return None
    code, found = subject
    if not is_sure:
        is_heading = re.match(r"[a-z ]*:[^a-z]*(?:\d|$)", plain) and code != "BDD"
        is_known = _known_share(words) >= _KNOWN_SHARE and not is_heading
        starts_well = _known_share(words[: found.start()]) == 1
        if not (starts_well and (_clock(plain) or (is_known and not _ADDRESS.search(words)))):
            return None
        if _NUMBERED.search(plain) or (found[0] == "manhole" and re.search(r"\d", plain)):
            return None
    char_1, char_2 = (_letter(table.get(code, {}), words) for table in (CHAR_1, CHAR_2))
    return Meaning(code, char_1, None if unlisted(code, char_1, char_2) else char_2)


def _subject(words: str) -> tuple[str, re.Match[str]] | None:
    matches = (
        (code, found)
        for code, pattern in SUBJECTS.items()
        if (found := re.search(rf"\b(?:{pattern})\b", words))
    )
    return min(matches, key=lambda match: (match[1].start(), -match[1].end()), default=None)


def _letter(letters: Mapping[str, str], words: str) -> str | None:
    return next((letter for letter, pattern in letters.items() if re.search(pattern, words)), None)


def _merged(first: _Named, second: _Named) -> _Named:
    parts = (own or other for own, other in zip(first.meaning, second.meaning, strict=True))
    return _Named(Meaning(*parts), first.pacp or second.pacp)  # type: ignore[arg-type]


def _entry(named: _Named, line: str, lines: Sequence[str]) -> CaptionEntry:
    code, char_1, char_2 = named.meaning
    plain, figure = _plain("\n".join(lines)), _distance([line, *lines])
    fields: dict[str, Any] = dict(zip(("clock_from", "clock_to"), _clock(plain), strict=False))
    if quantity := CODES[code].quantity(char_1):
        unit = _UNITS.get(quantity.unit)
        size = unit and re.search(rf"(\d{{1,4}}(?:[.,]\d+)?) ?(?:{unit})", plain)
        fields["quantity_1"] = float(size[1].replace(",", ".")) if size else None
    entry = Entry(
        code=code,
        char_1=char_1,
        char_2=char_2,
        pacp=named.pacp,
        label=line,
        distance=figure.value if figure else None,
        at_joint=True if _AT_JOINT.search(plain) else None,
        continuous=_mark(lines) if CODES[code].kind != "feature" else None,
        **fields,
    )
    return CaptionEntry(entry, figure.unit if figure else None)


def _distance(lines: Sequence[str]) -> Figure | None:
    """A labelled one; or one with a unit or decimals that starts its line or follows `at`."""
    labelled = (figure for line in lines for figure in find_figures(line) if figure.labelled)
    leading = (found[0] for line in lines if (found := _LEADING_DISTANCE.match(line)))
    placed = (
        found[1] for line in lines if (found := re.search(r"(?:\bat|\bbei|@) ?(\d.*)", line, re.I))
    )
    others = [figure for text in leading for figure in find_figures(text) if figure.evidence]
    others += (figure for text in placed for figure in find_figures(text) if figure.unit)
    return next(labelled, None) or next(iter(others), None)


def _clock(plain: str) -> list[int]:
    found = next(filter(None, (pattern.search(plain) for pattern in _CLOCKS)), None)
    return [int(hour) for hour in found.groups() if hour] if found else []


def _mark(lines: Sequence[str]) -> str | None:
    """As EN 13508-2 has it, whether the caption says `S01`, `A1` or `Anfang`."""
    for line in lines:
        if found := _MARK.search(line):
            return f"{_MARKS.get(found[1], found[1])}{int(found[2])}"
    said = next(filter(None, (_MARK_WORDS.search(_plain(line)) for line in lines)), None)
    return ("A1" if said[1] else "B1") if said else None


def _plain(text: str) -> str:
    letters = unicodedata.normalize("NFKD", text.casefold())
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


def _words(text: str) -> str:
    """Only the letters, with a space between words. OCR takes an O for a nought now and then."""
    plain = re.sub(r"(?<=[a-z])0+(?=[a-z])", lambda noughts: "o" * len(noughts[0]), _plain(text))
    return " ".join(re.findall("[a-z]+", plain))


def _known_share(words: str) -> float:
    """Of the letters, how many are in words that descriptions use; 1 if there are none."""
    known = {at for found in _known_words().finditer(words) for at in range(*found.span())}
    letters = [at in known for at, letter in enumerate(words) if letter != " "]
    return sum(letters) / len(letters) if letters else 1.0


@cache
def _known_words() -> re.Pattern[str]:
    details = (
        pattern for table in (CHAR_1, CHAR_2) for own in table.values() for pattern in own.values()
    )
    whole = "|".join(SUBJECTS.values())
    return re.compile(rf"\b(?:{whole}|\w*(?:{'|'.join(details)})\w*|{'|'.join(FILLERS.split())})\b")
