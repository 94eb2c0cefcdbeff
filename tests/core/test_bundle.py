import shutil

import pytest

from sewerlens.core.bundle import Bundle
from sewerlens.core.errors import BundleError
from sewerlens.core.manifest import Provenance


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        ("weights.safetensors", lambda data: data[:-1], "weights.safetensors is missing, damaged"),
        ("calibration.json", None, "calibration.json is missing"),
        ("manifest.json", None, "not a bundle.*models are: starter"),
        ("manifest.json", lambda data: data[:99], "manifest.json is damaged at line"),
        (
            "manifest.json",
            lambda data: data.replace(b"BBA", b"BBB"),
            "manifest.json is missing, da",
        ),
        (
            "manifest.json",
            lambda data: data.replace(b'version": ', b'version": 99'),
            "newer format",
        ),
    ],
)
def test_a_changed_bundle_is_refused_by_name(tmp_path, name, change, cause):
    file = shutil.copytree(Bundle.open().folder, tmp_path / "copy") / name
    if change:
        file.write_bytes(change(file.read_bytes()))
    else:
        file.unlink()
    with pytest.raises(BundleError, match=cause):
        Bundle.open(file.parent)


def test_a_checkpoint_given_as_a_model_is_told_the_way(tmp_path):
    (tmp_path / "best.pt").touch()
    with pytest.raises(BundleError, match=r"sewerlens import.*YOLOX.*Ultralytics"):
        Bundle.open(tmp_path / "best.pt")


def test_line_endings_do_not_change_a_manifest(tmp_path):
    file = shutil.copytree(Bundle.open().folder, tmp_path / "copy") / "manifest.json"
    file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n"))
    assert Bundle.open(file.parent).manifest == Bundle.open().manifest


def test_terms_are_inherited():
    parent = Provenance(licence="CC-BY-NC-SA-4.0", credits=("a",))
    assert Provenance().inherit(parent) == parent
    child = Provenance(licence="MIT", credits=("b", "a")).inherit(parent)
    assert child == Provenance(licence="CC-BY-NC-SA-4.0 AND MIT", credits=("a", "b"))
