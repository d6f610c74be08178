import httpx
import pytest

from storage.errors import StorageError
from tests.support.teams import PASSWORD, bearer, hash_cheaply, join
from ui.server import background_api


@pytest.fixture
def settings(settings):
    return settings.model_copy(update={"root_path": "/footnote"})


@pytest.fixture
def http(services):
    hash_cheaply(services)
    with background_api(services) as url, httpx.Client(trust_env=False) as client:
        client.base_url, sub_path = url.rsplit("/", 1)
        assert sub_path == "footnote"  # or under /rag, a command's /rag/documents would lose its start
        yield client


def test_without_accounts_only_this_computer_is_served(http):
    assert http.get("/rag/me", headers={"X-Forwarded-For": "127.0.0.1"}).json()["name"] is None
    for headers in ({"X-Forwarded-For": "192.0.2.7"}, {"X-Real-IP": "192.0.2.7"}, {"Host": "team.example"}):
        assert "Without accounts" in http.get("/rag/me", headers=headers).json()["error"]["message"]


def test_with_accounts_any_host_is_served_but_no_other_page(services, http):
    signed = bearer(join(services, "ada")[1])
    public = {"Origin": "https://team.example"}
    for headers, status in [
        (public | {"Host": "team.example", "X-Forwarded-For": "192.0.2.7"}, 200),
        (public | {"X-Forwarded-Host": "team.example"}, 200),
        ({"Origin": "https://other.example", "Host": "team.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "same-site"}, 403),
    ]:
        assert http.get("/rag/me", headers=signed | headers).status_code == status, headers
    assert http.get("/rag/me", auth=("ada", PASSWORD)).headers["WWW-Authenticate"] == "Bearer"


def test_a_sub_path_that_is_passed_on_is_guarded_like_the_root(services, http):
    signed = bearer(join(services, "ada")[1])
    assert http.get("/footnote/rag/me", headers=signed).json()["name"] == "ada"
    assert http.get("/footnote/rag/me").status_code == 401
    assert http.get("/footnote/healthz").status_code == 200
    assert http.get("/footnote?view=evaluate").headers["location"] == "/footnote/?view=evaluate"


def test_only_an_administrator_is_told_why_it_is_not_ready(services, http):
    def fail():
        raise StorageError("db.internal is down.")

    services.readiness._probes["index"] = fail
    signed = bearer(join(services, "ada")[1])
    assert http.get("/readyz").json()["checks"]["index"] == "Not ready."
    assert http.get("/readyz", headers=signed).json()["checks"]["index"] == "db.internal is down."
