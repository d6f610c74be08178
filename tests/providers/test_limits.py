import pytest
from hypothesis import given
from hypothesis import strategies as st

from rag.models.providers.base import ModelFacts
from rag.models.providers.budget import plan
from rag.models.providers.registry import WAITS
from rag.settings import Settings
from rag.vendors import VENDORS

ROOMY = ModelFacts("roomy", window=131_072)


def sizes(provider, facts=ROOMY, speed=None, allowance=None, **settings):
    """The prompt's, for each wait."""
    planned = [plan(VENDORS[provider], facts, Settings(**settings), wait, speed, allowance) for wait in WAITS]
    assert len({window for _, window in planned}) == 1
    return [limits.prompt_tokens for limits, _ in planned]


def test_ollama_is_given_what_it_reads_within_the_wait(memory):
    assert sizes("ollama") == sizes("ollama", speed=20) == [1200, 2100, 4200]
    assert sizes("ollama", speed=200) == [2000, 6000, 7104]
    memory.total = 32 * 2**30
    assert sizes("ollama", speed=200) == [2000, 6000, 24_000]
    assert sizes("ollama", speed=7000) == [12_000, 31_680, 31_680]
    assert sizes("ollama", ModelFacts("old", 4096), speed=7000) == [3008] * 3


def test_groq_is_given_the_minute_s_allowance():
    assert sizes("groq") == [3200, 7136, 7136]
    assert sizes("groq", allowance=6000) == [2200, 5136, 5136]
    assert sizes("groq", allowance=250_000) == [12_000, 48_000, 120_000]


@pytest.mark.parametrize(
    ("provider", "name", "largest"),
    [
        ("openai", "gpt-5.4-mini", 119_744),
        ("openai", "gpt-4-turbo", 120_000),
        ("openai", "gpt-4", 5419),
        ("openai", "gpt-3.5-turbo-0125", 12_225),
        ("anthropic", "claude-sonnet-5-6", 120_000),
        ("compatible", "lists-no-window", 3008),
    ],
)
def test_a_model_whose_window_is_not_listed(provider, name, largest):
    assert sizes(provider, ModelFacts(name))[-1] == largest


def test_a_server_that_lists_its_window_may_fill_it_but_for_room_to_reason():
    assert sizes("compatible") == [12_000, 48_000, 120_000]
    assert sizes("compatible", ModelFacts("any", 32_768)) == [12_000, 27_648, 27_648]


def test_a_window_that_is_set_may_be_filled_unless_the_wait_is_quick():
    assert sizes("ollama", speed=70, context_window=16_000) == [1200, 14_912, 14_912]


def test_no_groq_request_exceeds_the_minute_unless_the_window_is_set():
    limits, _ = plan(VENDORS["groq"], ROOMY, Settings(llm_max_tokens=30_000, top_k_chunks=50))
    assert limits.prompt_tokens + limits.answer_tokens <= 8000
    assert plan(VENDORS["groq"], ROOMY, Settings(context_window=32_000))[0].prompt_tokens > 30_000


def test_the_ollama_window_grows_to_hold_what_was_asked_for():
    limits, window = plan(VENDORS["ollama"], ROOMY, Settings(top_k_chunks=12, llm_max_tokens=2000))
    assert (limits.passages, limits.answer_tokens, limits.prompt_tokens, window) == (12, 2000, 4200, 8192)


@given(
    vendor=st.sampled_from(list(VENDORS.values())),
    trained=st.none() | st.integers(512, 200_000),
    longest=st.none() | st.integers(1, 100_000),
    context=st.none() | st.integers(1024, 200_000),
    answer=st.none() | st.integers(1, 200_000),
    passages=st.none() | st.integers(1, 50),
    wait=st.sampled_from(WAITS),
    speed=st.none() | st.floats(1, 1e6),
    allowance=st.none() | st.integers(1024, 10**7),
)
def test_prompt_and_answer_always_fit(
    vendor, trained, longest, context, answer, passages, wait, speed, allowance
):
    settings = Settings(context_window=context, llm_max_tokens=answer, top_k_chunks=passages)
    limits, window = plan(vendor, ModelFacts("any", trained, longest), settings, wait, speed, allowance)
    assert limits.prompt_tokens >= 256 and limits.answer_tokens >= 1
    assert limits.prompt_tokens + limits.answer_tokens < window
    assert all(window <= most for most in (trained, context) if most)
    assert all(limits.answer_tokens <= most for most in (longest, answer) if most)


def test_a_long_answer_leaves_the_prompt_its_room():
    limits, _ = plan(
        VENDORS["ollama"], ModelFacts("any", 16384, None), Settings(llm_max_tokens=12_200), "quick"
    )
    assert limits.prompt_tokens == 1200
