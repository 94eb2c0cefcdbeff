"""Pipe materials and sewers' uses, in each format's letters."""

import re
from collections.abc import Mapping
from typing import Literal, NamedTuple

Scheme = Literal["en", "isybau", "pacp"]


class Material(NamedTuple):
    """Where a scheme has several codes for it, the first is written. `rigid`: None if it varies."""

    en: str
    isybau: str
    pacp: str
    rigid: bool | None
    aliases: tuple[str, ...] = ()


MATERIALS = {
    "clay": Material("AE", "STZ", "VCP CT", True, ("vitrified clay", "stoneware", "vc")),
    "concrete": Material("AG", "B OB", "CP", True),
    "reinforced concrete": Material("AH", "SB SPB SFB", "RCP PCCP", True),
    "sprayed concrete": Material("AI", "SZB", "", True),
    "concrete segments": Material("AJ", "BS", "CSU CSB", True),
    "asbestos cement": Material("AA", "AZ", "AC", True),
    "fibre cement": Material("AK", "FZ", "", True),
    "cement mortar": Material("AF", "", "", True),
    "brick": Material("AD", "ZG", "BR", True, ("brickwork",)),
    "masonry": Material("AR AS", "MA", "", True),
    "cast iron": Material("AM", "", "CAS", True),
    "grey cast iron": Material("AN", "GG", "", True),
    "ductile iron": Material("AO", "GGG", "DIP", False, ("ductile cast iron",)),
    "steel": Material("AP", "ST CNS", "SP", False),
    "iron or steel": Material("AQ", "EIS", "", None),
    "PVC": Material("AX", "PVC PVCU", "PVC", False, ("upvc",)),
    "polyethylene": Material("AV", "PE PEHD", "PE", False, ("hdpe",)),
    "polypropylene": Material("AW", "PP", "PP", False),
    "polyester": Material("AU", "PH", "", False),
    "epoxy": Material("AT", "", "", None),
    "glass-fibre plastic": Material("AL", "GFK", "FRP", False, ("grp",)),
    "plastic": Material("AY", "KST", "", False),
    "pitch fibre": Material("AC", "", "OB", False),
    "bitumen": Material("AB", "", "", None),
}


class Vocabulary:
    """One scheme's codes for a set of names."""

    def __init__(self, codes: Mapping[str, str]) -> None:
        self.codes = {name: listed.split()[0] for name, listed in codes.items() if listed}
        self.names = {code: name for name, listed in codes.items() for code in listed.split()}


MATERIAL_CODES = {
    scheme: Vocabulary({name: getattr(material, scheme) for name, material in MATERIALS.items()})
    for scheme in ("en", "isybau", "pacp")
}
USE_CODES = {
    "en": Vocabulary({"foul": "A", "storm": "B", "combined": "C"}),
    "isybau": Vocabulary({"foul": "KS DS GS", "storm": "KR DR GR", "combined": "KM DM GM"}),
    "pacp": Vocabulary({"foul": "SS", "storm": "SW", "combined": "CB"}),
}


def _plain(text: str) -> str:
    return re.sub(r"[\W_]+", "", text).casefold()


def _spellings() -> dict[str, str]:
    meanings: dict[str, set[str]] = {}
    for name, material in MATERIALS.items():
        codes = f"{material.en} {material.isybau} {material.pacp}".split()
        for spelling in (name, *material.aliases, *codes):
            meanings.setdefault(_plain(spelling), set()).add(name)
    # AZ, AC and OB mean different materials in different schemes. EN's AZ is "unidentified".
    return {s: names.pop() for s, names in meanings.items() if len(names) == 1 and s != "az"}


_BY_SPELLING = _spellings()


def material_named(text: str | None) -> str | None:
    """The name in `MATERIALS` of a material as someone typed it."""
    return _BY_SPELLING.get(_plain(text or ""))
