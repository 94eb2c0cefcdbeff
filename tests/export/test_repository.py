import pytest

from sewerlens import Client
from sewerlens.core.bundle import Bundle
from sewerlens.core.errors import UsageError
from sewerlens.datasets.yolo import read_yolo
from sewerlens.detection.evaluate import evaluate
from sewerlens.exporting.repository import export_repository
from sewerlens.serving.embedded.server import EmbeddedServer
from support.commands import ROOT, sewerlens
from support.pictures import jpeg


def contents(folder):
    files = (path for path in folder.rglob("*") if path.suffix not in (".onnx", ".pyc"))
    return {str(path.relative_to(folder)): path.read_bytes() for path in files if path.is_file()}


def test_the_committed_repository_is_what_export_writes(tmp_path):
    done = sewerlens("export", "--cores", 2, "--out", tmp_path / "out", without=["torch", "nncf"])
    assert done.returncode == 0
    assert contents(tmp_path / "out") == contents(ROOT / "model_repository"), (
        "make model-repository"
    )


def test_two_bundles_share_a_server_and_keep_their_accuracy(tiny_bundle, tiny_dataset, tmp_path):
    out = tmp_path / "out"
    assert (
        sewerlens("export", "starter", f"tiny={tiny_bundle.folder}", "--out", out).returncode == 0
    )
    dataset, manifest = read_yolo(tiny_dataset), tiny_bundle.manifest
    with EmbeddedServer(out) as server:
        with Client(server.address) as client:
            assert client.detect(jpeg()).model_id == Bundle.open().manifest.model_id
        with Client(server.address, "tiny") as client:
            assert client.manifest == manifest
            served = evaluate(client, dataset.split("val"), dataset.classes).accuracy
    assert served.map50 == pytest.approx(manifest.accuracy[manifest.precision].map50, abs=0.005)


def test_one_stage_answers_as_three_do(client, tmp_path):
    images = [jpeg(), jpeg(size=(160, 120)), b"no image", jpeg(size=(720, 576))]

    def answers(asked):
        results = asked.detect_many(images, 0.05, features=True)
        return [
            str(at.error or (at.detections.to_dict(), at.detections.features.tolist()))
            for at in results
        ]

    export_repository({"sewer_defects": Bundle.open()}, tmp_path / "out")
    with EmbeddedServer(tmp_path / "out") as server, Client(server.address) as staged:
        for asked, stages in ((staged, 3), (client, 1)):
            config = asked.caller.call("get_model_config", "sewer_defects").config
            assert len(config.ensemble_scheduling.step) == stages
        assert answers(staged) == answers(client)


def test_an_export_is_replaced_but_a_users_files_are_not(tmp_path):
    starter, out = Bundle.open(), tmp_path / "out"
    export_repository({"old": starter}, out)
    export_repository({"new": starter}, out)
    assert not (out / "old").exists()
    (out / "notes.txt").write_text("mine")
    with pytest.raises(UsageError, match="did not write"):
        export_repository({"newer": starter}, out)
    assert (out / "notes.txt").read_text() == "mine"


@pytest.mark.parametrize("names", [["../up"], ["a b"], ["a", "a_nms"]])
def test_unusable_names_are_refused(tmp_path, names):
    with pytest.raises(UsageError, match=names[-1]):
        export_repository(dict.fromkeys(names, Bundle.open()), tmp_path / "out")


def test_a_network_with_no_grid_of_features_serves_without(tmp_path, monkeypatch):
    monkeypatch.setattr("sewerlens.exporting.features.FEATURE_STRIDE", 5)
    export_repository({"sewer_defects": Bundle.open()}, tmp_path / "out")
    with EmbeddedServer(tmp_path / "out") as server, Client(server.address) as client:
        found = client.detect(jpeg(), features=True)
    assert (len(found) > 0, found.features) == (True, None)
