import pytest

from rag.providers.thinking import ThinkingFilter


@pytest.mark.parametrize(
    ("raw", "complete", "answer"),
    [
        ("<think>a < b</think>\n\nYes.", True, "Yes."),
        ("One <think>a</think>two<think>b</think>.", True, "One two."),
        ("a < b, <thin>, and last <thi", True, "a < b, <thin>, and last <thi"),
        ("<think>never closed", True, ""),
        ("It writes <think> first.", True, "It writes <think> first."),
        ("Yes. <think>and then", False, "Yes. "),
    ],
)
def test_the_answer_is_the_same_however_the_tokens_fall(raw, complete, answer):
    for size in range(1, len(raw) + 1):
        thinking = ThinkingFilter()
        shown = "".join(thinking.feed(raw[start : start + size]) for start in range(0, len(raw), size))
        assert shown + thinking.finish(complete=complete) == answer
