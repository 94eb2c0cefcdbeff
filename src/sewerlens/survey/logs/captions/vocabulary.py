"""The words in which operators' software describes what it logs, in English and German.

The English is that of PACP and of the British manual, and the German that of EN 13508-2. Patterns
are for text in small letters without accents, so `ae?` stands for an a with or without its dots.
"""

from sewerlens.standards.code_list import ABANDONED, FINISH_NODE, NO_VISION, REMARK, START_NODE

_CONNECTION = r"(?:tap|lateral|junction|connection|service|anschluss|stutzen|abzweig)"
_INTRUDING = r"(?:intruding|protruding|einragend\w*)"
_DEFECTIVE = r"(?:defective|damaged|schadhaft\w*|defekt\w*|nicht fachgerecht\w*)"
_REPAIR = r"(?:repair|reparatur)"
_JOINT = r"(?:joint|(?:rohr)?verbindung|muffe)"
_DISPLACED = r"(?:offset|separated|angular|displaced|open|verschoben\w*|versetzt\w*)"
_LINING = r"(?:lining|liner|(?:innen)?auskleidung)"


def _either_order(adjective: str, noun: str) -> str:
    return rf"{adjective} {noun}|{noun}(?: \w+){{0,3}} {adjective}"


# What names each code. The one that begins first is meant, and of those the longest.
SUBJECTS = {
    "BAA": r"deformed|deformation|verformung|verformt",
    "BAB": r"cracks?|cracked|fractures?|fractured|fissure"
    r"|(?:haar|quer|lae?ngs|radial|oberflae?chen)?riss(?:e|bildung)?|scherben(?:bildung)?",
    "BAC": r"broken|break(?! in)|hole|collapsed?|(?:rohr)?bruch|einsturz|loch|fehlen von teilen"
    r"|fehlende[sr]? (?:wandungs|rohr)(?:teile?|stue?ck)",
    "BAD": r"(?:missing|displaced) bricks?|bricks? (?:missing|displaced)|dropped invert"
    r"|defective brickwork|defektes mauerwerk",
    "BAE": r"missing mortar|mortar missing|fehlender moe?rtel",
    "BAF": r"surface(?= \w)(?! water)|corrosion|spalling|oberflae?chenschae?den"
    r"|(?:innen)?korrosion|abplatzung(?:en)?|verschleiss",
    "BAG": _either_order(_INTRUDING, _CONNECTION),
    "BAH": _either_order(_DEFECTIVE, _CONNECTION),
    "BAI": rf"{_INTRUDING} (?:seal\w*|gasket|dicht\w+)|sealing (?:ring|material)"
    r"|dicht(?:ungs)?(?:ring|material)",
    "BAJ": rf"{_DISPLACED} {_JOINT}|{_JOINT} {_DISPLACED}|(?:muffen)?versatz|lageabweichung",
    "BAK": rf"{_LINING} (?:failure|defect|feature)|{_either_order(_DEFECTIVE, _LINING)}"
    r"|feststellung der innenauskleidung",
    "BAL": _either_order(_DEFECTIVE, _REPAIR),
    "BAM": r"weld failure|schadhafte schweissnaht",
    "BAN": r"porous pipe|poroe?ses rohr",
    "BAO": r"(?:(?:hole|broken) )?soil visible|boden sichtbar",
    "BAP": r"(?:(?:hole|broken) )?void visible|hohlraum sichtbar",
    "BBA": r"(?:tap )?roots?|(?:pfahl)?wurzel(?:n|einwuchs|werk)?",
    "BBB": r"deposits? attached|attached deposits?|grease|encrustation|anhaftende stoffe"
    r"|inkrustation(?:en)?|fett(?:ablagerung(?:en)?)?",
    "BBC": r"deposits?|debris|silt|ablagerung(?:en)?|sedimentation",
    "BBD": r"deposits? ingress|ingress of \w+|eindringen(?:des| von) boden\w*",
    "BBE": r"obstacles?|obstructions?|(?:abfluss)?hindernis(?:se)?",
    "BBF": r"infil(?:tration)?|eindringendes (?:grund)?wasser",
    "BBG": r"exfiltration",
    "BBH": r"vermin|ungeziefer",
    "BCA": r"tap|lateral|junction|connection|(?:sattel|haus)?anschluss|stutzen|abzweig",
    "BCB": r"(?:point|patch|spot) repair|repair (?:point|patch)|reparatur(?:stelle)?",
    "BCC": r"(?:line|alignment) (?:deviates )?(?:left|right|up|down)|bend|krue?mmung|bogen",
    START_NODE: r"start node|start of (?:survey|inspection)|anfangsknoten"
    r"|(?:rohr|haltungs|inspektions)anfang",
    # Title cards name manholes too, but with a number.
    FINISH_NODE: r"finish node|end of (?:survey|inspection|pipe)|access point|manhole$"
    r"|endknoten|(?:rohr|haltungs|inspektions)ende",
    "BDA": r"general photo(?:graph)?|allgemeines foto",
    REMARK: r"general (?:remark|observation)|allgemeine anmerkung"
    r"|(?:shape or size|shape|size|material|lining) change",
    ABANDONED: r"(?:survey|inspection) abandoned|inspektion abgebrochen|(?:inspektions)?abbruch",
    "BDD": r"water level|sag|wasser(?:spiegel|stand)|unterbogen",
    "BDE": r"flow from \w+(?: \w+)?|zufluss",
    "BDF": r"hazardous atmosphere|atmosphae?re",
    NO_VISION: r"camera under ?water|loss of vision|keine sicht|kamera unter wasser",
}

_NODES = {"A": r"manhole|schacht", "B": r"inspection chamber", "C": r"clean ?out|rodding eye"}

# The first characterisation is the first of these that the description holds.
CHAR_1 = {
    "BAA": {"A": r"verti[ck]al", "B": r"horizontal"},
    "BAB": {
        "A": r"hairline|haarriss|oberflae?chenriss",
        "C": r"fractur|klaffend",
        "B": r"crack|\briss\b",
    },
    "BAC": {"C": r"collaps|einsturz", "B": r"hole|loch|missing|fehlen", "A": r"broken|\bbruch"},
    "BAD": {"A": r"displaced|verschoben", "B": r"missing|fehlend", "C": r"dropped|abgesackt"},
    "BAF": {
        "A": r"roughness|rauheit",
        "B": r"spalling|abplatzung",
        "C": r"aggregate visible|visible aggregate|zuschlagstoffe sichtbar",
        "D": r"aggregate projecting|zuschlagstoffe einragend",
        "E": r"aggregate missing|missing aggregate|zuschlagstoffe fehlen",
        "F": r"reinforcement visible|visible reinforcement|bewehrung sichtbar",
        "G": r"reinforcement projecting|bewehrung einragend",
        "H": r"reinforcement corroded|corroded reinforcement|bewehrung korrodiert",
        "I": r"missing wall|fehlende wand",
    },
    "BAI": {"A": r"ring\b|gasket", "Z": r"grout|other|andere"},
    "BAJ": {
        "A": r"separated|open|lae?ngsrichtung|axial",
        "C": r"angular|winkel",
        "B": r"offset|displaced|radial|versatz",
    },
    "BBA": {"A": r"\btap\b|pfahl", "B": r"\bfine\b|fein", "C": r"medium|ball|mass|komplex"},
    "BBB": {"A": r"encrustation|inkrustation", "B": r"grease|fett", "C": r"ragging|fae?ulnis"},
    "BBC": {
        "A": r"\bfine\b|silt|fein",
        "B": r"gravel|coarse|grob",
        "C": r"hard|compacted|hart|verdichtet",
    },
    "BBF": {
        "A": r"weep|seep|sweat|schwitz",
        "B": r"drip|tropf",
        "C": r"runn|flowing|fliess",
        "D": r"gush|spritz",
    },
    "BBH": {"A": r"\brat|ratte", "B": r"cockroach|schabe|kakerlake"},
    "BCA": {
        "A": r"factory|junction|abzweig",
        "C": r"sattel.*gemeisselt",
        "B": r"saddle|sattel",
        "D": r"gebohrt",
        "E": r"break in|hammer|gemeisselt",
    },
    "BCC": {"A": r"left|links", "B": r"right|rechts"},
    START_NODE: _NODES,
    FINISH_NODE: _NODES,
    NO_VISION: {"A": r"under ?water|unter wasser"},
}
CHAR_2 = {
    "BAB": {
        "A": r"longitudinal|lae?ngs",
        "B": r"circumferential|umfang|quer|radial",
        "C": r"multiple|complex|komplex|scherben",
        "D": r"spiral|gewunden",
        "E": r"radiat|\bstar\b|stern",
    },
    "BAI": {"D": r"broken|(?<!nicht )gebrochen"},
    "BCA": {"A": r"\bopen\b|offen", "B": r"capped|closed|plugged|(?:ge|ver)schlossen"},
    "BCC": {"A": r"\bup\b|oben", "B": r"\bdown\b|unten"},
}

# Other words of descriptions. They tell one from a name that happens to hold a subject.
FILLERS = r"""
    an? at from to of in on or and the with within type material pipe sewer wall joint barrel
    small large light heavy minor major made active activity abandoned settled hinge hanging loose
    stain damage increased cross section(?:al)? area loss dia(?:meter)? height width size level
    miscellaneous start(?:ed)? finish(?:ed)? end continuous clock o oclock inch(?:es)? mm cm m ft
    invert crown soffit springline side top bottom feet percent reference number rigid flexible
    am an im von bis nach mit und oder der die das des uhr rohr\w* leitung \w*verbindung sohle
    scheitel kae?mpfer breite hoe?he durchmesser querschnitt\w* einzelne? einfache[rs]? punktuelle
    erhoe?hte anfang ende streckenschaden sichtbar klar true?b prozent \w*material
    rocks? bricks? masonry external cables? built into structure construction through wedged
    object lying detached blistered buckled wrinkled discolou?red bulges? delaminat\w+ undercut
    overcut pinholes? localized chemical mechanical attack muffe inspektion verfestigte?
"""
