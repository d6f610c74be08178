import pytest

from rag.reading.formats import read_file
from rag.tools.tables.sheets import Sheets


@pytest.fixture(scope="module")
def sheets_of(tmp_path_factory):
    """The typed tables of a file, through the product's reader."""

    def sheets_of(content, name="sales.csv"):
        path = tmp_path_factory.mktemp("sheet") / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return Sheets(read_file(path, name, lambda _: None)).all()

    return sheets_of
