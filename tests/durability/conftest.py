import json
from zipfile import ZipFile

import pytest

from storage.database import SCHEMA_VERSION
from tests.durability.make_format import FORMATS


@pytest.fixture
def unpack(settings):
    """Puts a stored folder where the settings point, and gives its inventory."""

    def unpack(version=SCHEMA_VERSION):
        with ZipFile(FORMATS / f"{version}.zip") as archive:
            archive.extractall(settings.data_dir)
        return json.loads((FORMATS / f"{version}.json").read_text("utf-8"))

    return unpack
