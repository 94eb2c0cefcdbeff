import itertools
import os
import shutil

from sewerlens.survey.records import Survey
from sewerlens.survey.report.folder import drafting, finish_interrupted
from support.commands import contents


class KilledError(BaseException):
    pass


def test_a_kill_at_any_step_of_the_swap_loses_neither_report(report, tmp_path, monkeypatch):
    old, new = Survey.load(report), shutil.copytree(report, tmp_path / "new")
    other = old.model_copy(update={"source_digest": "other", "report_id": "other"})
    (new / "observations.json").write_text(other.model_dump_json())
    (new / "report.html").write_text("new")
    (new / "report_files/only-new").touch()
    aside = {f"earlier/{old.report_id}/{name}": data for name, data in contents(report).items()}
    replace = os.replace

    for fatal in itertools.count(1):
        out, steps = shutil.copytree(report, tmp_path / str(fatal)), itertools.count()

        def move(*paths, fatal=fatal, steps=steps):
            if next(steps) == fatal:
                raise KilledError
            replace(*paths)

        try:
            with monkeypatch.context() as patch, drafting(out) as draft:
                shutil.copytree(new, draft, dirs_exist_ok=True)
                patch.setattr(os, "rename", move)
                patch.setattr(os, "replace", move)
        except KilledError:
            shown = {name: data for name, data in contents(out).items() if name[0] not in ".e"}
            assert "observations.json" not in shown or shown in (contents(report), contents(new))
            finish_interrupted(out)
            assert contents(out) == contents(new) | aside
        else:
            break
    assert fatal > 15
