"""With `pytest -s`, the seeded pairs print the figure that docs/comparing.md gives."""

import random

import pytest

from sewerlens import compare
from support.commands import csv_rows
from support.exchange import write_log

HEADER = "pipe_id,date,direction,unit,distance,end_distance,code,quantity_1,clock_from,note\n"
CODINGS = ["BAB B A"] * 3 + ["BBA A", "BBA C", "BAJ B", "BCA A", "BCA A", "BBC A", "BBF B", "BAC B"]


def seeded_pair(name, rng, with_clock):
    """The second is reversed and in feet, drifts by 3%, starts off zero, and differs in a fifth."""
    length = rng.uniform(20, 90)

    def observation(note):
        start = rng.uniform(0, length)
        end = min(start + rng.uniform(1, 5), length) if rng.random() < 0.1 else start
        return start, end, rng.choice(CODINGS), rng.randint(1, 12), note

    first = [observation(f"o{number}") for number in range(rng.randint(5, 40))]
    second = []
    for start, end, coding, hour, note in first:
        if rng.random() > 0.2:
            error = rng.gauss(0, 0.1)
            second.append((start + error, end + error, coding, 12 - hour or 12, note))
        elif rng.random() < 0.7:
            second.append(observation(f"new {note}"))
    scale, offset = rng.choice((0.97, 1.03)), rng.uniform(-3, 3)

    def rows(observations, prefix, counter):
        yield f"{prefix},0,,BCD,,,\n"
        for start, end, coding, hour, note in observations:
            near, far = sorted((counter(start), counter(end)))
            yield f"{prefix},{near:.2f},{far:.2f},{coding},,{hour if with_clock else ''},{note}\n"
        yield f"{prefix},{max(counter(0), counter(length)):.2f},,BCE,,,\n"

    return (
        "".join(rows(first, f"{name},2018-01-01,D,m", lambda at: at)),
        "".join(
            rows(
                second,
                f"{name},2024-01-01,U,ft",
                lambda at: ((length - at) * scale + offset) / 0.3048,
            )
        ),
    )


def compared(folder, first, second, **options):
    logs = [write_log(folder, HEADER + rows, name) for rows, name in ((first, "a"), (second, "b"))]
    return compare(*logs, folder / "out", **options)


@pytest.mark.parametrize("with_clock", [True, False])
def test_seeded_surveys_are_paired(tmp_path, with_clock):
    rng = random.Random(16)
    texts = zip(*(seeded_pair(number, rng, with_clock) for number in range(60)), strict=True)
    rows = compared(tmp_path, *map("".join, texts)).rows
    notes = [(row["pipe_id"], row.get("note_a"), row.get("note_b")) for row in rows]
    in_a, in_b = ({(row[0], row[side]) for row in notes if row[side]} for side in (1, 2))
    wrong = {
        (pipe, note)
        for pipe, a, b in notes
        for note in (a, b)
        if a != b and ((a and b) or (pipe, note) in in_a & in_b)
    }
    right = 1 - len(wrong) / len(in_a | in_b)
    print(f"\n{right:.1%} of {len(in_a | in_b)} observations are paired right")
    assert right >= 0.95


def run(prefix, *rows):
    return "".join(f"{prefix},{row}\n" for row in rows)


def test_what_changed_and_what_was_not_covered(tmp_path):
    earlier = run(
        "P,2018-01-01,D,m",
        *("0,,BCD,,,", "3,,BBA A,5,3,", "12,,BBF A,,,", "20,,BBC A,10,6,", "25,,BAB B A,1,3,"),
        *("30,,BBA A,5,3,", "33,,BBE C,9,6,", "36,,BAB B A,1,2,", "40,,BCE,,,"),
    )
    later = run(
        "P,2024-01-01,U,m",
        *("0,,BCD,,,", "4,,BAC B,,10,", "10,,BBA A,30,9,<b>", "15,,BAB B A,1,9,", "17,,BBB B,,,"),
        *("19,21,BDG,,,", "26,,BDC,,,"),
    )
    done = compared(tmp_path, later, earlier)
    assert done.job == "history"
    assert [
        (row["code"], row["status"], row["finding"])
        for row in csv_rows(tmp_path / "out/comparison.csv")
    ] == [
        ("BAC", "only_a", "worse"),
        ("BAB", "only_b", "worse"),
        ("BBE", "only_b", "gone"),
        ("BBA", "both", "worse"),
        ("BAB", "both", "unchanged"),
        ("BBB", "only_a", "new"),
        ("BBC", "not_covered", "not covered"),
        ("BBF", "not_covered", "not covered"),
        ("BBA", "not_covered", "not covered"),
    ]
    assert "&lt;b&gt;" in done.page.read_text()


def test_lone_defects_far_apart_or_on_opposite_walls_are_not_one(tmp_path):
    first = run("P,,D,m", "5,,BAB,,3,") + run("Q,,D,m", "5,,BAB,,3,") + run("R,,D,m", "5,,BAB,,,")
    second = run("p,,D,m", "9,,BAB,,3,") + run("Q,,D,m", "5,,BAB,,9,")
    done = compared(tmp_path, first, second)
    assert [row["status"] for row in done.rows] == ["only_a", "only_b"] * 2 + ["not_covered"]


def test_half_runs_from_opposite_ends_need_the_pipes_length(tmp_path):
    first, second = (run(f"P,,{way},m", "0,,BCD,,,", "9,,BAB,,,", "12,,BDC,,,") for way in "DU")
    assert "give length" in compared(tmp_path, first, second).errors[0]
    for length, statuses in ((18, ["both"]), (50, ["not_covered"] * 2)):
        sheet = write_log(tmp_path, f"pipe_id,length\nP,{length}\n")
        done = compared(tmp_path, first, second, surveys=sheet)
        assert [row["status"] for row in done.rows] == statuses


def test_points_inside_the_other_sides_stretch_are_in_both(tmp_path):
    points = run("P,,D,m", *(f"{at},,BBA,,," for at in (4, 7, 9.5, 20)))
    done = compared(tmp_path, run("P,,D,m", "3,10,BBA,,,"), points)
    assert [row["status"] for row in done.rows] == ["both"] * 3 + ["only_b"]
