import os
import stat
import subprocess
import sys

import pytest

from rag.errors import Forbidden, InvalidInput, ProviderError
from rag.models.providers.base import PullProgress
from rag.types import LOCAL_USER, User
from tests.support.providers import ask
from tests.support.wire import KEY, MODEL, PROVIDERS, Failure

ME, OTHER = LOCAL_USER, User("../other")
EMBEDDER = {"capabilities": ["embedding"]}
CLOUD = {"big:cloud": {}, "big:120b-cloud": {}, "renamed:latest": {"remote_host": "https://example.invalid"}}


def test_infos_need_no_network(wire, make):
    infos = {info.name: info for info in make("groq").infos()}
    shipped = ["ollama", "groq", "openai", "anthropic", "compatible", "quotes"]
    assert [name for name in infos if name in shipped] == shipped
    assert (infos["groq"].privacy, infos["groq"].free, infos["groq"].has_key) == ("sent to Groq", True, True)
    assert (infos["openai"].has_key, infos["openai"].needs_key) == (False, True)
    assert infos["ollama"].privacy == infos["quotes"].privacy == "stays on this computer"
    assert wire.calls == []


@pytest.mark.parametrize("provider", ["ollama", "compatible"])
def test_another_machine_is_not_this_computer(make, provider):
    providers = make(**{f"{provider}_base_url": "http://me:secret@gpu.invalid:8000"})
    assert {info.name: info.privacy for info in providers.infos()}[provider] == "sent to gpu.invalid:8000"


async def test_a_local_chat_model_makes_ollama_the_default(wire, make):
    wire.models = {"vectors": EMBEDDER, **CLOUD, "small:latest": {}}
    model = await make().resolve(ME)
    assert (model.provider, model.model) == ("ollama", "small:latest")


@pytest.mark.parametrize("models", [{}, {"vectors": EMBEDDER}, CLOUD])
async def test_neither_a_key_nor_a_cloud_model_is_a_choice(wire, make, models):
    wire.models = models
    providers = make(groq_api_key=KEY, openai_api_key=KEY)
    assert await providers.resolve(ME) is None
    assert {call.provider for call in wire.calls} == {"ollama"}
    with pytest.raises(ProviderError, match="ollama pull"):
        await providers.resolve(ME, "ollama")
    state = await providers.state(ME, "ollama")
    assert (state.problem, state.model, state.suggested_pull) == ("no_model", None, "qwen3:4b-instruct")


async def test_an_ollama_on_another_machine_is_not_a_choice(wire, make, monkeypatch):
    monkeypatch.setattr("rag.models.providers.endpoint.Endpoint.on_loopback", False)
    assert (await make().current(ME), wire.calls) == ("quotes", [])


async def test_ollama_down_gives_quotes_unless_it_was_chosen(make, dead_url):
    assert await make(ollama_base_url=dead_url).current(ME) == "quotes"
    with pytest.raises(ProviderError, match="ollama serve"):
        await make("ollama", ollama_base_url=dead_url).resolve(ME)


async def test_cloud_models_are_offered_as_not_local(wire, make):
    wire.models = {"vectors": EMBEDDER, **CLOUD, "small": {}}
    models = (await make().state(ME, "ollama")).models
    assert {model.name: model.local for model in models} == {**dict.fromkeys(CLOUD, False), "small": True}
    assert models[0].privacy == "sent to Ollama's cloud"


async def test_a_choice_beats_the_setting_until_a_restart(make):
    providers = make("groq")
    providers.choose(ME, "ollama")
    assert (await providers.current(ME), await providers.current(OTHER)) == ("ollama", "groq")
    assert await make("groq").current(ME) == "groq"
    providers.choose(ME, "anthropic")
    assert await make().current(ME) == "anthropic"


async def test_a_model_stays_with_its_provider(wire, make):
    providers = make("groq", openai_api_key=KEY)
    providers.choose(ME, "groq", "picked")
    providers.choose(ME, "openai")
    assert (await providers.resolve(ME)).model == MODEL
    providers.choose(ME, "groq")
    assert (await providers.resolve(ME)).model == "picked"


async def test_an_unknown_provider_is_invalid(make):
    with pytest.raises(InvalidInput, match=r"'grok'.*groq"):
        await make().resolve(ME, "grok")
    with pytest.raises(InvalidInput):
        make().choose(ME, "grok")


@pytest.mark.parametrize("provider", ["groq", "openai", "anthropic"])
@pytest.mark.parametrize("key", [None, "two\nlines"])
async def test_a_missing_key_is_named_before_any_request(wire, make, provider, key):
    providers = make(provider, **{f"{provider}_api_key": key})
    with pytest.raises(ProviderError, match=f"{provider.upper()}_API_KEY") as caught:
        await providers.resolve(ME)
    assert caught.value.type == (await providers.state(ME, provider)).problem == "missing_key"
    assert wire.calls == []


@pytest.mark.parametrize("url", [None, "localhost:8080", "http://localhost:port", "http://[oops"])
async def test_a_missing_or_bad_address_is_named(make, url):
    state = await make(compatible_base_url=url).state(ME, "compatible")
    assert state.problem == "missing_address" and "COMPATIBLE_BASE_URL" in state.advice


@pytest.mark.parametrize("provider", PROVIDERS)
async def test_state_reports_a_problem_and_never_raises(wire, make, provider, dead_url):
    down = make(provider, **{f"{provider}_base_url": dead_url})
    assert (await down.state(ME, provider)).problem == "unreachable"
    for failure in (Failure(401), Failure(404), Failure(200, raw="<html>"), Failure(200, raw="[1]")):
        wire.list_failure = failure
        state = await make(provider).state(ME, provider)
        assert state.problem == "failed" and state.advice


@pytest.mark.parametrize("provider", ["groq", "openai", "anthropic", "compatible"])
async def test_a_named_model_needs_no_list(wire, make, provider):
    wire.list_failure = Failure(404)
    assert (await ask(await make(provider).resolve(ME)))[-1].reason == "complete"


@pytest.mark.parametrize(
    ("provider", "hidden", "default"),
    [
        (
            "groq",
            {"whisper-large-v3": {}, "x/prompt-guard": {}, "old": {"active": False}},
            "openai/gpt-oss-20b",
        ),
        ("openai", {"text-embedding-3-small": {}, "tts-1": {}, "gpt-image-1": {}}, "gpt-6-luna"),
        ("anthropic", {"claude-old": {"lifecycle": "retired"}}, "claude-sonnet-5-5"),
    ],
)
async def test_only_live_chat_models_are_offered(wire, make, provider, hidden, default):
    wire.models = {**hidden, "unheard-of": {}, default: {}}
    providers = make(provider, **{f"{provider}_model": None})
    state = await providers.state(ME, provider)
    assert [model.name for model in state.models] == ["unheard-of", default]
    assert state.model == (await providers.resolve(ME)).model == default


@pytest.mark.parametrize("provider", [None, *PROVIDERS])
async def test_resolving_again_needs_no_network(wire, make, provider):
    providers = make(provider)
    await providers.resolve(ME)
    wire.calls.clear()
    assert await providers.resolve(ME) and wire.calls == []


async def test_ollama_names_may_leave_out_latest_but_must_exist_and_chat(wire, make):
    wire.models = {"small:latest": {}, "vectors": EMBEDDER}
    assert (await make(ollama_model="small").state(ME, "ollama")).problem is None
    assert (await make(ollama_model="gone").state(ME, "ollama")).suggested_pull == "gone"
    with pytest.raises(ProviderError, match="not a chat model"):
        await make().resolve(ME, "ollama", "vectors")


async def test_a_pasted_key_is_private_and_comes_first(wire, make, tmp_path):
    with pytest.raises(Forbidden):
        make("groq").save_key(OTHER, "groq", "refused")
    make("groq").save_key(ME, "groq", " pasted-key\n")
    [file] = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert file.parent == tmp_path / "keys"
    assert os.name == "nt" or stat.S_IMODE(file.stat().st_mode) == 0o600

    async def sent_for(user):
        await ask(await make("groq").resolve(user))
        return wire.calls[-1].headers["authorization"]

    assert (await sent_for(OTHER), await sent_for(ME)) == ("Bearer pasted-key", "Bearer pasted-key")
    make().forget_key(ME, "groq")
    assert await sent_for(OTHER) == f"Bearer {KEY}" and not file.exists()


@pytest.mark.parametrize(
    ("provider", "key"), [("groq", " "), ("groq", "sec ret"), ("groq", "sec…"), ("ollama", "sec")]
)
def test_a_bad_key_is_refused_without_being_repeated(make, tmp_path, provider, key):
    with pytest.raises(InvalidInput) as caught:
        make().save_key(ME, provider, key)
    assert "sec" not in caught.value.message and list(tmp_path.iterdir()) == []


async def test_a_pull_sums_its_layers_and_the_model_is_then_used(wire, make):
    wire.models = {}
    providers = make()
    assert await providers.current(ME) == "quotes"
    steps = [step async for step in providers.pull(ME, "fresh")]
    assert [step.completed for step in steps] == [0, 0, 1000, 1024, 1024]
    assert steps[-1] == PullProgress("success", 1024, 1024)
    assert (await providers.resolve(ME)).model == "fresh"


@pytest.mark.parametrize(("last", "said"), [({"error": "no space left"}, "no space left"), ({}, "broke off")])
async def test_a_pull_that_does_not_succeed_is_an_error(wire, make, last, said):
    wire.pull_steps = [{"status": "pulling manifest"}, last]
    with pytest.raises(ProviderError, match=said):
        [step async for step in make().pull(ME, "fresh")]


def test_the_registry_imports_no_vendor_library():
    heavy = "{'llama_index', 'openai', 'anthropic', 'ollama'}"
    code = f"import sys, rag.models.providers.registry; print(sorted({heavy} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "[]\n"
