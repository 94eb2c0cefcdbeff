"""A server whose model is replaced while it is being used."""

import pytest

from sewerlens import Client, Settings, inspect
from sewerlens.survey.live.watch import Watch
from sewerlens.video.live import LiveSource
from support.archives import tiny_video, write_sheet


class MeetsAnOldServer(Client):
    """Its first manifests come from a server that the upgrade has yet to reach."""

    stale = 0

    def refresh_manifest(self):
        manifest, self.stale = super().refresh_manifest(), self.stale - 1
        if self.stale >= 0:
            self.manifest = manifest.model_copy(update={"model_id": "old"})
        return self.manifest


@pytest.fixture
def upgrading(server):
    with MeetsAnOldServer(server) as connected:
        yield connected


def test_the_survey_in_hand_starts_again_and_the_rest_go_on(upgrading, client, tmp_path):
    for number in (1, 2):
        tiny_video(tmp_path / f"videos/{number}.mp4", number)
    sheet, upgrading.stale = write_sheet(tmp_path / "videos", {"1": "P1", "2": "P2"}), 2
    results = inspect(sheet.parent, tmp_path / "out", upgrading, Settings(), sheet)
    assert [(result.error, result.survey.models[0].model_id) for result in results] == [
        (None, client.manifest.model_id)
    ] * 2


def test_watching_goes_on_with_the_new_model(upgrading, client, tmp_path):
    upgrading.stale = 1
    with LiveSource(str(tiny_video(tmp_path / "a.mp4", 1))) as source:
        watch = Watch(source, [upgrading], None)
        statuses = {watch.status for _ in watch.steps()}
    assert {"the server's model is being replaced", "inspecting"} <= statuses
    assert watch.detectors.models[0].model_id == client.manifest.model_id
