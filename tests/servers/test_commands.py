import pytest

from tests.support.waiting import settled
from ui.cli.client import Client

pytestmark = pytest.mark.filterwarnings("ignore:.*[Ll]ocal (mode|Qdrant)")


def test_a_command_joins_a_shared_library(start, url, put):
    running = start(database_url=url)
    settled(running, put(running, "The ferry leaves at noon."))
    with Client(running.settings) as client:
        assert [each["name"] for each in client.get("/rag/documents")["documents"]] == ["ferry.txt"]
