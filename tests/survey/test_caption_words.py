"""What captions mean, from their text alone."""

import pytest

from sewerlens.survey.logs.captions.parsing import entries_in


def brief(text):
    """Such as `BAB B A @12.3m 12-3 A1`, for each entry."""

    def words(entry, unit):
        yield from (entry.code, entry.char_1, entry.char_2, entry.pacp and f"({entry.pacp})")
        yield entry.distance is not None and f"@{entry.distance:g}{unit or ''}"
        yield "-".join(str(hour) for hour in (entry.clock_from, entry.clock_to) if hour)
        yield from (entry.quantity_1 and f"={entry.quantity_1:g}", entry.continuous)

    return "; ".join(" ".join(filter(None, words(*found))) for found in entries_in(text.split("|")))


@pytest.mark.parametrize(
    ("text", "meaning"),
    [
        ("35.3 ft TB Tap Break-In, at 2 o'clock", "BCA E (TB) @35.3ft 2"),
        ("TAP, SADDLE: CAPPED|0020.5|9 TO 10", "BCA B B @20.5 9-10"),
        ("TAP FACTORY INTRUDING", "BAG"),
        ("Distance: 12.4|Code: RFJ|Description: Roots Fine Joint", "BBA B (RFJ) @12.4"),
        ("Observation: Fracture Multiple|Clock From: 8|Clock To: 4", "BAB C C 8-4"),
        ("Code: FL|Remarks: near the roots", "BAB C A (FL)"),
        ("Roots Tap Lateral", "BBA A"),
        ("R0OTS FINE", "BBA B"),
        ("Hole Soil Visible from 10 to 2 o'clock", "BAO 10-2"),
        ("18.0 ft S02 DAGS Deposits Attached Grease 15%", "BBB B (DAGS) @18ft =15 A2"),
        ("Obstacle, looks like timber|at 6 o'clock", "BBE 6"),
        ("OBI|Obstacle Thru Whatever", "BBE D (OBI)"),
        ("CH4|Crack Longitudinal Hinge 4", "BAB B A (CH4)"),
        ("Joint Offset Medium", "BAJ B"),
        ("Survey Abandoned, obstruction", "BDC"),
        ("Water Level: 10%", "BDD =10"),
        ("Access Point Manhole|MH 221", "BCE A"),
        ("4.20 m JN Junction at 9 o'clock, diameter 150mm", "BCA A @4.2m 9 =150"),
        ("DES Settled deposits, fine, 5% cross-sectional area loss, Finish", "BBC A =5 B1"),
        ("Open joint, large at 7.5 m", "BAJ A @7.5m"),
        # In other schemes these letters mean other things.
        ("FS Displaced joint", "BAJ B"),
        ("1.0 m Roots|2.5 m Roots|3.0 m Hole", "BBA @1m; BBA @2.5m; BAC B @3m"),
        ("12,30 m BAB B A Riss in Längsrichtung|von 12 bis 3 Uhr, 2 mm", "BAB B A @12.3m 12-3 =2"),
        ("BCAAA Anschluss, Abzweig, offen, 9 Uhr", "BCA A A 9"),
        ("BBC.A 10%", "BBC A =10"),
        ("Station: 7,15 m|Einragender Stutzen 11 Uhr", "BAG @7.15m 11"),
        ("Laengsriss im Scheitel, Streckenschaden Anfang", "BAB A A1"),
        ("Zustand: Verschobene Verbindung, radial|12:30 Uhr", "BAJ B"),
        ("Wurzeleinwuchs 10-2 Uhr", "BBA 10-2"),
        ("Rohranfang", "BCD"),
    ],
)
def test_an_entry(text, meaning):
    assert brief(text) == meaning


@pytest.mark.parametrize(
    "text",
    [
        "Root Street|Tap Rd|Bend, Oregon|Root Creek 12.3 ft|Infiltration Study 2019",
        "Upstream Manhole: 220|Manhole 221|MH 12 -> MH 13|Start node: 220|Lateral: 3",
        "Material: Clay|Lining method: none|Purpose: infiltration|Weather: Dry|Surface water",
        "No roots|NO CRACKS|keine Wurzeln|Remarks: roots cut last year",
        "ID: 502|FL 33101|12.3 ft DS|D: 4.5 m|CL|BAG|BAD HOMBURG|BAB 7",
        "Wurzelweg 12|Bruchstraße|Anfangsschacht: 12|Haltung 4711|12:30 Uhr|Rissen",
        "Anschluss Nr. 12|Lateral ID 7",
        "|12.4|03/04/2021 10:15|PAUSE|REC",
    ],
)
def test_no_entry(text):
    assert brief(text) == ""
