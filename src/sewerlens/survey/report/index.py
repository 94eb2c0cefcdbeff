"""The index and the combined table over every report in a folder."""

import json
from collections.abc import Mapping
from pathlib import Path

from natsort import natsorted

from sewerlens.core.errors import ReportError
from sewerlens.core.files import staged
from sewerlens.survey.records import OBSERVATIONS, PipeFacts, Survey
from sewerlens.survey.report.folder import OBSERVATIONS_CSV
from sewerlens.survey.report.pipes import failed_row, pipe_rows, write_work_list
from sewerlens.survey.report.spreadsheet import write_observations

INDEX = "index.html"
INDEX_STATE = ".sewerlens-index.json"
INDEX_FORMAT_VERSION = 1


def write_index(out: Path, faults: Mapping[str, str | None]) -> None:
    """List the reports below `out`, most findings first, after the surveys that have none.

    Args:
        out: The folder of reports.
        faults: By source, why it has no report, or None if it now has one. Faults from earlier
            runs stay listed, so that no survey is quietly forgotten.
    """
    state = out / INDEX_STATE
    earlier = json.loads(state.read_bytes())["faults"] if state.exists() else {}
    failed = {source: fault for source, fault in {**earlier, **faults}.items() if fault}
    with staged(state) as draft:
        draft.write_text(json.dumps({"format_version": INDEX_FORMAT_VERSION, "faults": failed}))

    surveys = []
    for path in natsorted(out.glob(f"[!.]*/{OBSERVATIONS}")):
        try:
            surveys.append((Survey.load(path.parent), path.parent.name))
        except ReportError as error:
            failed[path.parent.name] = str(error)
    surveys.sort(key=lambda entry: -len(entry[0].findings))
    write_observations(out / OBSERVATIONS_CSV, surveys)
    rows = [row for survey, name in surveys for row in pipe_rows(survey, name)]
    rows += [failed_row(source, PipeFacts(), fault) for source, fault in failed.items()]
    write_work_list(out, rows)
