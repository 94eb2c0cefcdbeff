"""Logs to convert, grade and compare, and the public samples beside the checkout."""

import pytest

from support.commands import ROOT

SAMPLES = ROOT.parent / "shared" / "exchange"
needs_samples = pytest.mark.skipif(not SAMPLES.is_dir(), reason="no sample exchange files here")
FORMATS = ("isybau", "ribx", "en13508", "pacp", "csv")

_FACTS = (
    "pipe_id,upstream_manhole,downstream_manhole,direction,date,diameter,material,sewer_use,"
    "street,inspector,video,upstream_x,upstream_y,downstream_x,downstream_y,unit"
)
_CODING = "distance,end_distance,code,char_1,char_2,quantity_1,clock_from,clock_to,at_joint"
# ruff: noqa: E501
# Two pipes: one surveyed against the flow, and one in feet that stops short.
LOG = f"""{_FACTS},{_CODING},time,end_time,photo,note
007,0012,0013,upstream,2024-03-09,300,clay,foul,Mühlweg,Crew 2,a.mp4,500000,5700000,500030,5700040,m,0,,BCD,A,,,,,,0,,,
,,,,,,,,,,,,,,,,4.2,,BAB,B,A,2,9,,yes,65,,p1.jpg,"=cmd|<b>&""x"", 1"
,,,,,,,,,,,,,,,,10,13.5,BBA,C,,25,10,2,,3725,3790,p2.jpg,
,,,,,,,,,,,,,,,,12.5,,BBB,B,,5,12,12,,3760,,,
,,,,,,,,,,,,,,,,50,,BCE,A,,,,,,3900,,,
008,0013,0014,downstream,2024-03-10,12,PVC,storm,Mühlweg,Crew 2,b.mp4,500030,5700040,500030,5700100,ft,0,,BCD,A,,,,,,0,,,
,,,,,,,,,,,,,,,,100,,BAC,B,,50.8,3,,,80,,,
,,,,,,,,,,,,,,,,125,,BDC,,,,,,,95,,,
"""


def write_log(folder, text=LOG, name="log.csv"):
    (folder / name).write_text(text, encoding="utf-8")
    return folder / name
