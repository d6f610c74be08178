import re

import pytest
from fastapi.testclient import TestClient

from rag.types import LOCAL_USER
from ui.api.app import create_api
from ui.web.page import mount_page
from ui.web.panels.library import SAMPLE_COLLECTION, LibraryActions
from ui.web.ticks import Tick


@pytest.fixture
def client(services):
    with TestClient(mount_page(create_api(services), services), "http://localhost") as client:
        yield client


def call(client, action, **arguments):
    components = client.get("/config").json()["components"]
    owner = next(c["id"] for c in components if action in (c["props"].get("server_fns") or []))
    body = {"session_hash": "tab", "component_id": owner, "fn_name": action, "data": arguments}
    return client.post("/gradio_api/component_server/", json=body).json()


def test_the_page_names_no_other_host_and_cannot_be_framed(client):
    response = client.get("/")
    policy = response.headers["content-security-policy"]
    assert "default-src 'self'" in policy
    assert "frame-ancestors 'none'" in policy
    assert 'content="http' not in response.text
    config = client.get("/config").json()
    assert not config["analytics_enabled"]
    assert not config["run_history"]


def test_only_files_whose_address_changes_with_them_are_kept_by_the_browser(client):
    addresses = re.findall(r'(?:src|href)="(?:\./)?((?:ui|assets)/[^"]+)"', client.get("/").text)
    policies = {each: client.get(each).raise_for_status().headers["cache-control"] for each in addresses}
    kept = {each for each, policy in policies.items() if "immutable" in policy}
    assert kept == {each for each in addresses if each.endswith((".js", ".css"))} and len(kept) > 15
    assert policies["ui/manifest.json"] == "no-cache"
    assert "cache-control" not in client.get("assets/missing.js").headers


def test_gradios_file_routes_are_closed(client):
    for method, path in [
        ("GET", "/gradio_api/upload_progress"),
        ("POST", "/gradio_api/call/upload"),
        ("GET", "/gradio_api/file=README.md"),
        ("GET", "/gradio_api/proxy=nothing"),
        ("GET", "/gradio_api/runs"),
        ("GET", "/monitoring"),
    ]:
        response = client.request(method, path)
        assert (response.status_code, response.json()["error"]["type"]) == (404, "not_found"), path


def test_an_action_checks_its_arguments_and_explains_failures(client):
    assert call(client, "create_collection", name="Maps") == {"result": "Maps"}
    assert "already a collection" in call(client, "create_collection", name="Maps")["error"]
    refusal = call(client, "save_key", provider="groq", key=["secret"])["error"]
    assert "key" in refusal
    assert "secret" not in refusal


def test_a_long_list_is_sent_a_page_at_a_time_and_can_be_searched(services, add, monkeypatch):
    monkeypatch.setattr("ui.web.panels.library.ROWS_A_PAGE", 5)
    added = [add(f"note {n}.txt", "A note.") for n in range(12)]

    def listed(search="", page=1, seen=None):
        unticked = [Tick(id=each, ticked=False) for each in (added[0].id, "removed")]
        return LibraryActions(services).list_documents(
            LOCAL_USER, added[0].collection, search, False, page, unticked, seen=seen
        )

    pages = [listed(page=page)["rows"] for page in (1, 2, 3)]
    assert [page["html"].count("data-status") for page in pages] == [5, 5, 2]
    assert all(f'data-key="{each.id}"' in str(pages) for each in added)
    beyond = listed(page=9, seen=pages[2]["digest"])
    assert (beyond["rows"], beyond["paging"]) == (None, {"page": 3, "pages": 3})
    found = listed("NOTE 11", seen=pages[0]["digest"])
    assert (found["rows"]["html"].count("data-status"), found["total"], found["ticked"]) == (1, 12, 11)


def test_samples_leave_the_default_collection_for_the_users_own_files(services):
    LibraryActions(services).add_samples(LOCAL_USER)
    sizes = {collection.name: collection.documents for collection in services.library.collections(LOCAL_USER)}
    assert sizes == {services.settings.collection: 0, SAMPLE_COLLECTION: 3}
