import pytest

from sewerlens import grade
from sewerlens.standards.grading.isybau import score
from sewerlens.standards.grading.pacp import ratings
from support.exchange import write_log

HEADER = "pipe_id,length,diameter,material,sewer_use,distance,end_distance,code,quantity_1\n"


def test_the_worked_example_of_a_short_pipe():
    points = score([(185, 0)], 0.9)
    assert (points.extra, points.pipe_class) == (23, 3)


@pytest.mark.parametrize(
    ("row", "text", "to_settle"),
    [
        ("300,clay,,5,,BBC A,24.9", "2", ()),
        ("300,clay,,5,,BBC A,25", "3", ()),
        ("300,clay,,5,,BBC A,", "1 to 5", ("quantity_1 of BBC at 5.0 m",)),
        ("300,clay,,5,,BAC,", "4 to 5", ("char_1 of BAC at 5.0 m",)),
        ("300,clay,,5,,BAB B,12", "3 to 5", ("char_2 of BAB at 5.0 m",)),
        (",clay,,5,,BAJ C,5", "2 to 4", ("the pipe's diameter",)),
        ("300,,,5,,BAA A,7", "3 to 4", ("the pipe's material",)),
        ("300,VCP,,5,,BAA A,7", "4", ()),
        ("300,clay,,5,,BAB B B,", "3", ()),
        ("300,clay,storm,5,,BAB B B,", "2", ()),
        ("300,clay,storm,5,25,BAB B B,", "3", ()),
        ("300,clay,,5,,BXQ,", "1 to 5", ("a rule for BXQ at 5.0 m",)),
        ("300,clay,,5,,BCA,", "0", ()),
        ("300,clay,,5,,BDC,", "not known", ("an inspection of the part not seen",)),
        ("300,clay,,,,,", "not known", ("an inspection of the part not seen",)),
    ],
)
def test_a_class_or_the_range_and_what_would_settle_it(tmp_path, row, text, to_settle):
    [pipe] = grade(write_log(tmp_path, f"{HEADER}P,50,{row}\n")).pipes
    assert (pipe.text, pipe.to_settle) == (text, to_settle)


def test_the_pacp_example(tmp_path):
    counts = {"CL": (1, 3, 2, 5, 3), "RFJ": (3, 5, 4, 0, 2)}
    rows = "".join(
        f"P,10,{code},{number}\n" * count
        for code in counts
        for number, count in enumerate(counts[code], 1)
    )
    [pipe] = grade(write_log(tmp_path, f"pipe_id,distance,pacp,grade\n{rows}"), "pacp").pipes
    assert pipe.grade == "5545"
    assert pipe.details == {
        "structural": {"rating": 48, "index": 3.43, "quick": "5345"},
        "maintenance": {"rating": 35, "index": 2.5, "quick": "5234"},
        "overall": {"rating": 83, "index": 2.96, "quick": "5545"},
    }


def test_pacp_counts_stretches_by_five_feet_and_takes_the_users_table(tmp_path):
    rows = "P,0,62.5,CL,ft\nP,70,71,FC,ft\nQ,3,,FM,ft\nQ,4,,TF,ft\n"
    log = write_log(tmp_path, f"pipe_id,distance,end_distance,pacp,unit\n{rows}")
    table = write_log(tmp_path, "code,grade\nCL,2\nFC,3\n", "grades.csv")
    graded, open_ended = grade(log, "pacp", grades=table).pipes
    assert (graded.grade, graded.details["structural"]["rating"]) == ("312A", 29)
    assert (open_ended.grade, open_ended.to_settle) == ("1100 to 5100", ("pacp_grade of FM",))
    assert [ratings({5: n})["quick"] for n in (0, 9, 14, 15)] == ["0000", "5900", "5A00", "5B00"]
