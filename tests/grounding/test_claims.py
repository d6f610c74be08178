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
        "I hope this helps!",
        "Let me know if you need anything else.",
        "You asked about the ferry.",
        "I couldn’t find this in your documents.",
        "Unfortunately, the provided documents do not mention a late fee.",
        "Based on the context, there is no information about parking.",
        "The late fee is not specified in the document.",
        "This is shown in the cash flow statement.",
        "The Acme lease does not mention dogs.",
        "Here is a short summary of the lease.",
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
        ("The documents do not mention dogs, so the Tenant may keep three.", "the Tenant may keep three."),
        ("The lease is silent on dogs, nor does it allow cats.", "The document does not allow cats."),
        ("The filing reports a change of auditor.", "There is a change of auditor."),
        ("Sales were $5m, as reported in the income statement.", "Sales were $5m."),
        ("Rent is due, but the lease does not say when.", "Rent is due."),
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
