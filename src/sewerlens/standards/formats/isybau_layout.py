"""Where ISYBAU 2013 puts the fields of a pipe's inspection, and in which order."""

from collections.abc import Iterator

from sewerlens.standards.materials import Vocabulary

NAMESPACE = "http://www.ofd-hannover.la/Identifikation"
INSPECTED = "InspizierteAbwassertechnischeAnlage"
DIRECTIONS = Vocabulary({"downstream": "O", "upstream": "U"})
FRAMES_PER_SECOND = 25

_CHILDREN = {
    INSPECTED: "Objektbezeichnung Anlagentyp Lage OptischeInspektion Dichtheitspruefungen",
    "Lage": "Strassenschluessel Strassenname Ortsteilschluessel Ortsteilname",
    "OptischeInspektion": """Auftragskennung Inspektionsdatum Inspektionsverfahren NameUntersucher
        Uhrzeit Wetter Temperatur Reinigung Wasserhaltung VideoSpeichermedium Videoablagereferenz
        Bemerkung Rohrleitung Dokumente""",
    "Rohrleitung": """Rohrleitungstyp Inspektionsrichtung BezugspunktLage Inspektionslaenge
        Inspektionsart ArtVideoreferenz RGrunddaten Inspektionsdaten Bewertung""",
    "RGrunddaten": """KnotenZulauf KnotenZulaufTyp KnotenAblauf KnotenAblaufTyp HerkunftProfilmasse
        Profilhoehe Profilbreite Profilart HerkunftMaterial Material Innenschutz
        Regeleinzelrohrlaenge ArtAuskleidung Kanalart Anschlussdaten""",
}
_ROW = """Station Timecode Frame Videozaehler Parameter InspektionsKode Charakterisierung1
    Charakterisierung2 Verbindung Quantifizierung1Numerisch Quantifizierung1Text
    Quantifizierung2Numerisch Quantifizierung2Text Streckenschaden StreckenschadenLfdNr PositionVon
    PositionBis GrundAbbruch BezeichnungSanierung BAKZustandSanierung BALZustandSanierung
    QZustandSanierung RVerfahrenSanierung Fotodatei FotoSpeichermedium Fotonummer Kommentar
    Klassifizierung Gruppe"""


def _places(container: str, prefix: str) -> Iterator[tuple[str, str]]:
    for name in _CHILDREN[container].split():
        if name in _CHILDREN:
            yield from _places(name, f"{prefix}{name}/")
        else:
            yield name, prefix


CONTAINERS = frozenset((*_CHILDREN, "Inspektionsdaten"))
# Each field's path up to its own name, in the schema's order.
HEADER_PLACES = dict(_places(INSPECTED, ""))
ROW_PLACES = dict.fromkeys(_ROW.split(), "")
