import pytest

from rag.reading.formats import read_file


@pytest.fixture
def read(tmp_path):
    """Reads bytes or text as the queue does: from a file without an extension, with the user's name."""

    def read(content, name="file"):
        path = tmp_path / "stored"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_file(path, name, lambda share: None, tmp_path / "unpacked")

    return read
