"""Which pictures a harvest takes, on records alone; and then the files that it writes."""

import numpy as np
import pytest

from sewerlens.core.errors import DatasetError
from sewerlens.core.versioned import write_versioned
from sewerlens.datasets.loading import load_image
from sewerlens.datasets.read import read_dataset
from sewerlens.datasets.tags import tag_name
from sewerlens.rendering.artefacts import add_caption
from sewerlens.rendering.textures import noise
from sewerlens.survey.harvest.harvest import harvest
from sewerlens.survey.harvest.holdout import held_back
from sewerlens.survey.harvest.logged import with_logged_pictures
from sewerlens.survey.harvest.selection import RunSelection
from sewerlens.survey.logs.stored import StoredLog
from sewerlens.survey.records import LoggedEntry, OperatorLog, PipeFacts, picture_file, picture_key
from sewerlens.survey.records.layout import OPERATOR_LOG
from sewerlens.survey.records.operator_log import UnreadCaption
from sewerlens.survey.scan.frames import Detection
from support.commands import sewerlens
from support.pictures import encode
from support.reports import MODEL, found, survey_of, write_report
from support.runs import frames_of, plain, step

BOX = (40, 30, 80, 60)
# A quarter of a metre a second.
COUNTER = [second / 4 for second in range(60)]


def entry(second, label="roots", code="BBA", **fields):
    place = {"time": second, "distance": second / 4, "frame": picture_key(second)}
    return LoggedEntry(origin="log", label=label, code=code, **place | fields)


def chosen(*entries, observations=(), steps=None, counter=COUNTER, is_held_back=False, **fields):
    """The examples, by their second."""
    log = OperatorLog(runs=(1,), entries=entries) if entries else None
    survey = survey_of(observations, counter, operator_log=log, **fields)
    frames = frames_of(steps or plain(len(counter)))
    selection = RunSelection(survey, survey.runs[0], frames, is_held_back=is_held_back)
    return {int(example.key) // 1000: example for example in selection.examples([])}


@pytest.fixture
def every_sound_picture(monkeypatch):
    monkeypatch.setattr("sewerlens.survey.harvest.selection._FEWEST_SOUND", 1000)


def sound(examples):
    return sorted(second for second, example in examples.items() if not example.labels)


def seeing(**labels):
    """Steps in which the model finds each label in that second."""
    steps = plain(60)
    for label, second in labels.items():
        steps[second] = step(Detection(label, 0.8, BOX, model_id="m1"))
    return steps


def test_an_entry_gives_its_class_and_a_box_only_where_the_model_agrees():
    steps = seeing(roots=20, crack=19)
    examples = chosen(entry(20), steps=steps)
    labelled = {
        at: (example.boxes, example.tags) for at, example in examples.items() if example.labels
    }
    assert labelled == {20: ([("roots", BOX)], []), 19: ([], [("roots",)])}
    assert chosen(entry(20), steps=steps, is_held_back=True)[20].tags == [("roots",)]
    steps[20] = step(*steps[20][0], Detection("roots", 0.5, (0, 0, 9, 9), model_id="m1"))
    assert chosen(entry(20), steps=steps)[20].tags == [("roots",)]


def test_an_entry_that_was_logged_while_the_camera_stood_has_its_picture_and_box():
    log = OperatorLog(runs=(1,), entries=[entry(21, placed_by="distance")])
    survey, frames = survey_of([], COUNTER, operator_log=log), frames_of(seeing(roots=20))
    del survey.pictures[picture_key(21)]
    frames[21].skipped = "still"
    survey = with_logged_pictures(survey, frames)
    first, *_ = RunSelection(survey, survey.runs[0], frames, is_held_back=False).examples([])
    assert (first.key, first.boxes) == (picture_key(21), [("roots", BOX)])


def test_a_code_that_fits_two_classes_may_be_either():
    models = [MODEL.model_copy(update={"classes": MODEL.classes | {"displaced_joint": "BAJ"}})]
    vague, exact = entry(10, "displaced_joint", "BAJ"), entry(40, "open_joint", "BAJ", char_1="A")
    examples = chosen(vague, exact, models=models)
    assert examples[10].tags == [("displaced_joint", "open_joint")]
    assert examples[40].tags == [("open_joint",)]


def test_what_is_logged_nearby_is_in_doubt():
    examples = chosen(entry(10), entry(14, "crack", "BAB"), entry(40), entry(42, None, "XYZ"))
    assert (examples[10].doubts, examples[40].doubts) == ({"roots", "crack"}, None)


@pytest.mark.usefixtures("every_sound_picture")
def test_sound_pipe_is_far_from_entries_from_continuous_defects_and_from_what_looks_unusual():
    steps = plain(60)
    steps[52:55] = [step(novel=(0, 0, 100, 100))] * 3
    long = entry(30, "deposit", "BBC", end_distance=10, end_time=40)
    examples = chosen(entry(10), long, entry(50, None, "BDB", kind="remark"), steps=steps)
    assert sound(examples) == [0, 1, *range(15, 22), *range(45, 52), *range(55, 60)]
    assert max(at for at, example in examples.items() if example.labels) == 38


@pytest.mark.usefixtures("every_sound_picture")
def test_a_caption_that_was_not_understood_may_name_a_defect():
    unread = UnreadCaption(run=1, time=40, end_time=42, text="Wortelingroei")
    log = OperatorLog(runs=(1,), entries=[entry(10)], unread=[unread])
    survey = survey_of([], COUNTER, operator_log=log)
    selection = RunSelection(survey, survey.runs[0], frames_of(plain(60)), is_held_back=False)
    seconds = {int(example.key) // 1000 for example in selection.examples([])}
    assert {20, 55} <= seconds
    assert seconds.isdisjoint(range(37, 46))


@pytest.mark.usefixtures("every_sound_picture")
@pytest.mark.parametrize("has_counter", [True, False])
def test_the_way_back_past_a_defect_is_not_sound(has_counter):
    counter = [*COUNTER[:40], *COUNTER[40:0:-1]]
    survey = survey_of([], counter, operator_log=OperatorLog(runs=(1,), entries=[entry(20)]))
    frames = frames_of(plain(80))
    for frame in frames:
        frame.advance = 0.25 / 0.15 * (1 if frame.time <= 40 else -1)
    if not has_counter:
        blind = {
            key: at.model_copy(update={"distance": None}) for key, at in survey.pictures.items()
        }
        survey = survey.model_copy(update={"pictures": blind})
    examples = RunSelection(survey, survey.runs[0], frames, is_held_back=False).examples([])
    seconds = {int(example.key) // 1000 for example in examples if not example.labels}
    assert {5, 35} <= seconds
    assert seconds.isdisjoint([*range(13, 24), *range(57, 68)])


def test_no_picture_is_sound_without_a_log_or_beside_an_entry_with_no_place():
    assert chosen() == {}
    assert chosen(entry(10, time=None, distance=None, frame=None)) == {}


def test_the_models_false_alarms_are_preferred_as_sound_but_not_where_it_is_judged():
    steps = seeing(crack=41)
    assert 41 in sound(chosen(entry(10), steps=steps))
    assert 41 not in sound(chosen(entry(10), steps=steps, is_held_back=True))


def test_reviewers_verdicts_give_boxes_and_sound_pictures():
    steps = plain(60)
    steps[49:52] = [step(novel=(0, 0, 100, 100))] * 3
    observations = [
        found(5, "roots", distance=1.25, review="accepted"),
        found(15, distance=3.75, review="rejected"),
        found(25, "crack", distance=6.25, end_distance=10, review="accepted"),
        found(36, distance=9, review="rejected"),
        found(50, distance=12.5, review="rejected"),
    ]
    examples = chosen(observations=observations, steps=steps)
    assert (sorted(examples), sound(examples)) == ([5, 15, 25], [15])
    assert (examples[5].boxes, examples[5].doubts) == ([("roots", BOX)], None)


def test_a_larger_harvest_holds_back_the_same_pipes():
    pipes = [f"p{number}" for number in range(400)]
    first, second = held_back(pipes[:200], pipes[:200]), held_back(pipes, pipes)
    assert (first == second.intersection(pipes[:200]), 60 < len(second) < 100) == (True, True)
    assert [len(held_back(pipes[:count], pipes[:count])) for count in (1, 2, 3)] == [0, 1, 1]


def wall(seed):
    grey = 110 + 25 * noise(np.random.default_rng(seed), 0.9)[:192]
    return np.dstack([grey.clip(0, 190).astype(np.uint8)] * 3)


def write_pipe(folder, pipe, seeds, **fields):
    """Roots at 0 m under a caption, and then a picture of sound pipe every 5 m."""
    log = OperatorLog(runs=(1,), entries=[entry(0)])
    runs = ({"pipe": PipeFacts(id=pipe), "end_time": 100},)
    survey = survey_of([], range(0, 5 * len(seeds), 5), runs, operator_log=log, **fields)
    pictures = {picture_key(at * 10): shot for at, shot in enumerate(survey.pictures.values())}
    stored = StoredLog(
        source_digest=survey.source_digest, given=(), reader_version=None, placed_for="a", log=log
    )
    (folder / OPERATOR_LOG).parent.mkdir(parents=True)
    write_versioned(stored, folder / OPERATOR_LOG)
    write_report(folder, survey.model_copy(update={"pictures": pictures}))
    for key, seed in zip(pictures, seeds, strict=True):
        pixels = wall(seed)
        if not int(key):
            add_caption(pixels, "ROOTS AT THE JOINT", (0.1, 0.5))
        (folder / picture_file(key)).write_bytes(encode(pixels))


def test_the_command_masks_captions_drops_copies_and_keeps_a_pipe_in_one_split(tmp_path):
    reports = tmp_path / "reports"
    write_pipe(reports / "a", "P1", [1, 2, 2], source_digest="a")
    write_pipe(reports / "a again", "p1", [3], source_digest="c")
    write_pipe(reports / "b", "P2", [4], source_digest="b")
    write_pipe(reports / "copy of b", "P2", [4], source_digest="b")
    (reports / "damaged").mkdir()
    (reports / "damaged/observations.json").write_text("{")

    done = sewerlens("dataset", "harvest", reports, "--out", tmp_path / "set", "--to", "coco")
    assert (done.returncode, "damaged" in done.stderr) == (1, True)
    assert "Left out 1 picture(s): near-copies" in done.stderr
    dataset = read_dataset(tmp_path / "set")
    names = sorted([frame.path.stem for frame in frames] for frames in dataset.splits.values())
    assert names == [["a-again_000000000", "a_000000000", "a_000010000"], ["b_000000000"]]

    frames = {frame.path.stem: frame for frame in dataset.frames}
    roots, plain_wall = frames["a_000000000"], frames["a_000010000"]
    assert [tag_name(tag, dataset.classes) for tag in roots.tags] == ["roots"]
    assert [dataset.classes[at] for at in plain_wall.unknown] == ["lateral"]
    assert load_image(roots.path).pixels.max() < 200
    changed = np.abs(load_image(plain_wall.path).pixels.astype(int) - wall(2))
    assert changed[88:98, 30:120].mean() > 3 * changed[120:].mean()


def test_reports_that_nobody_has_judged_give_no_dataset(tmp_path):
    write_report(tmp_path / "report", survey_of([found(3)]))
    with pytest.raises(DatasetError, match="inspect with --logs"):
        harvest([tmp_path / "report"], tmp_path / "set")
    assert not (tmp_path / "set").exists()
