"""The nearest PACP code for an EN 13508-2 coding, and the other way round."""

import re
from functools import cache
from typing import NamedTuple

from sewerlens.standards.code_list import FINISH_NODE, REMARK, START_NODE
from sewerlens.standards.fields import Coding


class Meaning(NamedTuple):
    """A PACP code in EN 13508-2's terms."""

    code: str
    char_1: str | None = None
    char_2: str | None = None


# `PACP=EN`, with `.` between characterisations. The first for a coding is the one written.
_CODES = """
    D=BAA DR=BAA DF=BAA
    CL=BAB.B.A CC=BAB.B.B CM=BAB.B.C CS=BAB.B.D FL=BAB.C.A FC=BAB.C.B FM=BAB.C.C FS=BAB.C.D
    CL=BAB.A.A CC=BAB.A.B CM=BAB.A.C CS=BAB.A.D CM=BAB.A.E CM=BAB.B.E FM=BAB.C.E
    B=BAC.A H=BAC.B X=BAC.C XP=BAC.C B=BAC
    DB=BAD.A MB=BAD.B DI=BAD.C XB=BAD.D
    SRI=BAF.A SSS=BAF.B SAV=BAF.C SAP=BAF.D SAM=BAF.E SRV=BAF.F SRP=BAF.G SRC=BAF.H SMW=BAF.I
    SCP=BAF.J SZ=BAF.Z SZ=BAN
    ISSR=BAI.A ISSRH=BAI.A.B ISSRH=BAI.A.C ISSRB=BAI.A.D ISZ=BAI.Z
    WFL=BAM.A WFC=BAM.B WFS=BAM.C HSV=BAO BSV=BAO HVV=BAP BVV=BAP
    DAE=BBB.A DAGS=BBB.B DAR=BBB.C DAZ=BBB.Z DSF=BBC.A DSGV=BBC.B DSC=BBC.C DSZ=BBC.Z
    DNF=BBD.C DNF=BBD.A DNGV=BBD.D DNZ=BBD.Z DNZ=BBD.B
    OBB=BBE.A OBM=BBE.B OBZ=BBE.Z OBZ=BBE.C OBR=BBE.C OBI=BBE.D OBJ=BBE.E OBC=BBE.F OBP=BBE.G
    OBS=BBE.H IW=BBF.A ID=BBF.B IR=BBF.C IG=BBF.D VR=BBH.A VC=BBH.B VZ=BBH.Z
    TF=BCA.A TS=BCA.B TS=BCA.C TB=BCA.E TB=BCA.D TFI=BAG TBI=BAG TSI=BAG TFD=BAH TBD=BAH TSD=BAH
    RPR=BCB.A RPL=BCB.B RPP=BCB.E RPZ=BCB.Z RPRD=BAL RPLD=BAL RPPD=BAL RPZD=BAL
    LL=BCC.A LR=BCC.B LLU=BCC.A.A LLD=BCC.A.B LRU=BCC.B.A LRD=BCC.B.B LU=BCC..A LD=BCC..B
    AMH=BCE.A ACO=BCE.C ADP=BCE.E AOC=BCE.Z AMH=BCE
    MGP=BDA MGO=BDB MSA=BDC MWL=BDD MCU=BDG.A MCU=BDG
"""
# The first letters of whole groups, for codings that say too little for a full code.
_FAMILIES = """
    C=BAB C=BAB.A C=BAB.B F=BAB.C MM=BAE S=BAF IS=BAI J=BAJ JS=BAJ.A JO=BAJ.B JA=BAJ.C LF=BAK
    WF=BAM R=BBA RT=BBA.A RF=BBA.B RM=BBA.C RB=BBA.C DA=BBB DS=BBC DN=BBD OB=BBE I=BBF V=BBH
    T=BCA RP=BCB L=BCC
"""
# Only read.
_OTHERS = """
    ACB=BCE AEP=BCE AJB=BCE AM=BCE ATC=BCE AW=BCE AZ=BCE CH=BAB.B.A FH=BAB.C.A KW=BAA KI=BAA
    MMC=BDB MSC=BDB MJL=BDB MLC=BDB MWM=BDB MY=BDB GT=BDB GRT=BDB SS=BAF.B TR=BCA
"""
_CODE = re.compile(r"[A-Z][A-Z0-9]{0,5}")
# These say how the connection or repair was made, which the EN code does not.
_GUESSES = {"BAG": "T", "BAH": "T", "BAL": "RP"}
_BALL_FROM_PERCENT = 50


def _parse(text: str) -> list[tuple[str, Meaning]]:
    pairs = (word.split("=") for word in text.split())
    return [(pacp, Meaning(*(part or None for part in en.split(".")))) for pacp, en in pairs]  # type: ignore[arg-type]


_MEANINGS = dict(reversed(_parse(_CODES + _FAMILIES + _OTHERS)))
_NEAREST = {meaning: pacp for pacp, meaning in reversed(_parse(_CODES + _FAMILIES))}
FAMILIES = frozenset(pacp for pacp, _ in _parse(_FAMILIES))


@cache
def meaning_of_pacp(pacp: str) -> Meaning | None:
    """By the longest beginning that is known. An access point reads as a finish node."""
    # One letter is too little to go by.
    beginnings = (pacp, *(pacp[:length] for length in (5, 4, 3, 2) if _CODE.fullmatch(pacp)))
    return next((_MEANINGS[start] for start in beginnings if start in _MEANINGS), None)


def nearest_pacp(coding: Coding) -> str | None:
    """The coding's own PACP code, or else the nearest, which may be one of `FAMILIES`."""
    if coding.pacp and (coding.pacp not in FAMILIES or not coding.code):
        return coding.pacp
    code = FINISH_NODE if coding.code == START_NODE else coding.code or REMARK
    if code in _GUESSES:
        return _GUESSES[code]
    forms = (Meaning(code, coding.char_1, coding.char_2), Meaning(code, coding.char_1))
    pacp = next((_NEAREST[form] for form in (*forms, Meaning(code)) if form in _NEAREST), None)
    if pacp == "RM" and (coding.quantity_1 or 0) > _BALL_FROM_PERCENT:
        pacp = "RB"
    if pacp in ("RT", "RF", "RM", "RB"):
        pacp += "J" if coding.at_joint else "B"
    return pacp if coding.code else None
