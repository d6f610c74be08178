import pytest

from rag.grounding.claims import claim_in


@pytest.mark.parametrize(
    "sentence",
    [
        "Hello!",
        "Hi there, good morning.",
        "You're welcome!",
        "How can I help you today?",
        "渡轮几点开？",
        "Here are the main points of the lease:",
        "The requirements are as follows:",
        "**Key terms:**",
        "## Summary",
        "I hope this helps!",
        "Let me know if you need anything else.",
        "You asked about the ferry.",
        "I couldn’t find this in your documents.",
        "Unfortunately, the provided documents do not mention a late fee.",
        "Based on the context, there is no information about parking.",
        "The late fee is not specified in the document.",
        "[1]",
        "---",
    ],
)
def test_asserts_nothing(sentence):
    assert claim_in(sentence) is None


@pytest.mark.parametrize(
    ("sentence", "claim"),
    [
        ("According to the document, the fee is **40** [1].", "the fee is 40."),
        ("- Passage 2 states that dogs ride free [1, 2].", "dogs ride free."),
        ("Dogs ride free, according to the sources.", "Dogs ride free."),
        ("Sure! The pier is closed.", "The pier is closed."),
        ("The sources do not give a date, but the pier is closed.", "the pier is closed."),
    ],
)
def test_only_the_assertion_is_kept(sentence, claim):
    assert claim_in(sentence) == claim


@pytest.mark.parametrize(
    "sentence",
    [
        "The lease does not include parking.",
        "The fee rose to $40 for the following reasons:",
        "According to the harbour master, the pier is closed.",
        "Thanks to the dredging, the ferry runs all year.",
        "Hello Harbour is a ticket app.",
        "Three months.",
    ],
)
def test_a_claim_that_looks_like_an_aside_is_kept(sentence):
    assert claim_in(sentence) == sentence
