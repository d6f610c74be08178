import httpx
import pytest

from rag.errors import InvalidInput
from rag.settings import Settings
from storage.errors import StorageError
from tests.support.teams import PASSWORD, bearer, hash_cheaply, join
from ui.api.access import COOKIE
from ui.server import background_api

APP = "app://obsidian.md"
FROM_APP = {"Origin": APP, "Sec-Fetch-Site": "cross-site"}
PREFLIGHT = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "authorization,x-own"}
ALLOWED = "access-control-allow-origin"


@pytest.fixture
def settings(settings):
    given = Settings(
        allowed_hosts="Host.Docker.Internal:7860", allowed_origins=f"{APP}/, https://Notes.example:443"
    )
    return settings.model_copy(update={"root_path": "/footnote", **given.model_dump(exclude_unset=True)})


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


def test_only_the_named_hosts_and_origins_are_let_in(services, http):
    docker = {"Host": "host.docker.internal:8000"}
    assert http.get("/v1/models", headers=docker).status_code == 200
    assert http.get("/v1/models", headers=docker | {"X-Forwarded-For": "192.0.2.7"}).status_code == 403
    assert "RAG_ALLOWED_HOSTS" in http.get("/v1/models", headers={"Host": "other.example"}).text
    for origin in (APP, "https://notes.example"):
        reply = http.get("/footnote/v1/models", headers=FROM_APP | {"Origin": origin})
        assert (reply.status_code, reply.headers[ALLOWED]) == (200, origin)
    assert http.get("/v1/models", headers=FROM_APP | {"Host": "other.example"}).status_code == 403
    for path, origin in [("/v1/models", f"{APP}.example"), ("/v1/models", "null"), ("/config", APP)]:
        for method, headers in [("GET", {}), ("OPTIONS", PREFLIGHT)]:
            reply = http.request(method, path, headers=headers | {"Origin": origin})
            assert reply.status_code == 403 and ALLOWED not in reply.headers
            assert "RAG_ALLOWED_ORIGINS" in reply.text and "proxy" not in reply.text

    # With accounts it needs a token, but its preflight does not.
    signed = bearer(join(services, "ada")[1])
    asked = http.options("/v1/chat/completions", headers=FROM_APP | PREFLIGHT)
    assert (asked.status_code, asked.headers[ALLOWED]) == (200, APP)
    assert asked.headers["access-control-allow-headers"] == "authorization,x-own"
    assert http.get("/v1/models", headers=FROM_APP | signed).status_code == 200
    cookie = {"Cookie": f"{COOKIE}={next(iter(signed.values())).split()[1]}"}
    assert http.get("/v1/models", headers=cookie).status_code == 200
    refused = http.get("/v1/models", headers=FROM_APP | cookie)
    assert (refused.status_code, refused.headers[ALLOWED]) == (401, APP)


def test_a_setting_cannot_let_everyone_in():
    bad = {
        "HOSTS": ["*", "http://a.example", "[x"],
        "ORIGINS": ["*", "null", "app://*", "a.example", "http://a/b"],
    }
    for kind, values in bad.items():
        for value in values:
            with pytest.raises(InvalidInput, match=f"RAG_ALLOWED_{kind}"):
                Settings.from_env({f"RAG_ALLOWED_{kind}": value})
