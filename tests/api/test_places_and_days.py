"""What a deck's pages are called, and in whose zone a day is."""

from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from fastapi.testclient import TestClient

from rag.types import Answer, Document
from tests.support.pictures import deck
from ui.api.app import create_api
from ui.cli.documents import _line


def test_a_deck_has_slides_and_its_day_of_upload_is_the_askers(services, add):
    add("depot.pptx", deck())
    client = TestClient(create_api(services), base_url="http://localhost")
    (document,) = client.get("/rag/documents").json()["documents"]
    assert "3 slides" in _line(Document(**document))

    def ask(**fields):
        return client.post(
            "/rag/query", json={"question": "Summarise depot.pptx", "provider": "quotes"} | fields
        )

    east, west = "Pacific/Kiritimati", "Etc/GMT+12"  # 26 hours apart, so never on one day
    day = datetime.fromisoformat(document["added_at"]).replace(tzinfo=UTC).astimezone(ZoneInfo(east)).date()
    answer = Answer(**ask(added_from=str(day), time_zone=east).json())
    assert answer.coverage.startswith("Read all 3 slides.")
    assert answer.sources[0].place.startswith("depot.pptx, slide ")
    assert ask(added_from=str(day), time_zone=west).json()["sources"] == []
    refusal = ask(time_zone="Mars/Olympus")
    assert refusal.is_client_error and "time_zone" in refusal.text
