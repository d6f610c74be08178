import openai
import pytest

from rag.teams.access import Share
from rag.types import LOCAL_USER
from tests.support.texts import LEASE

RENT = [{"role": "user", "content": "What is the monthly rent?"}]


def test_a_token_is_the_api_key_and_reaches_only_what_is_shared(http, services, add):
    add("lease.md", LEASE, "Old leases")
    add("lease.md", LEASE, "Private")
    for name in ("ada", "bob"):
        services.accounts.add(LOCAL_USER, name, "a long enough password")
    services.sharing.set(LOCAL_USER, "Old leases", Share(user="bob", access="read"))
    token = services.tokens.add(LOCAL_USER, "chat", "bob").token
    with openai.OpenAI(base_url=str(http.base_url.join("/v1")), api_key=token) as bob:
        assert [model.id for model in bob.models.list() if "/" in model.id] == ["ada/Old leases"]
        reply = bob.chat.completions.create(model=bob.models.retrieve("ada/Old leases").id, messages=RENT)
        assert reply.footnote["coverage"] == "Read all of lease.md."
        with pytest.raises(openai.NotFoundError):
            bob.chat.completions.create(model="ada/Private", messages=RENT, stream=True)
        stranger = bob.with_options(api_key="unused")
        with pytest.raises(openai.AuthenticationError):
            stranger.models.list()
        for stream in (False, True):
            with pytest.raises(openai.AuthenticationError, match="unknown, revoked or expired"):
                stranger.chat.completions.create(model="ada/Old leases", messages=RENT, stream=stream)
