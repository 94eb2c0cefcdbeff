import pytest

from sewerlens.core.bundle import Bundle
from sewerlens.exporting.repository import export_repository


@pytest.fixture(scope="session")
def repository(tmp_path_factory):
    folder = tmp_path_factory.mktemp("starter") / "repository"
    export_repository({"sewer_defects": Bundle.open()}, folder)
    return folder
