from hypothesis import given
from hypothesis import strategies as st

from rag.models.providers.base import ModelFacts
from rag.models.providers.model import plan
from rag.settings import Settings
from rag.vendors import VENDORS

ROOMY = ModelFacts("roomy", window=131_072)


def test_three_full_groq_turns_fit_one_minute():
    limits, _ = plan(VENDORS["groq"], ROOMY, Settings())
    assert 3 * (limits.prompt_tokens + limits.answer_tokens) <= 8000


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
)
def test_prompt_and_answer_always_fit(vendor, trained, longest, context, answer, passages):
    settings = Settings(context_window=context, llm_max_tokens=answer, top_k_chunks=passages)
    limits, window = plan(vendor, ModelFacts("any", trained, longest), settings)
    assert limits.prompt_tokens >= 256 and limits.answer_tokens >= 1
    assert limits.prompt_tokens + limits.answer_tokens < window
    assert all(window <= most for most in (trained, context) if most)
    assert all(limits.answer_tokens <= most for most in (longest, answer) if most)
