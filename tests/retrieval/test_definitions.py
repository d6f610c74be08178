import random

import pytest

from rag.retrieval import provisions, search
from rag.retrieval.provisions import definitions_in, vocabulary_of
from rag.types import LOCAL_USER
from storage.passages import PassageDraft, PassageStore

ORDER = "The buyer of the herring pays all Harbour Dues at Tromsø."


@pytest.mark.parametrize(
    "verb",
    ["means", "shall mean", "has the meaning", "(if any) is defined as", "refers to", "will refer to"],
)
def test_each_way_of_defining(verb):
    text = f"By no means all.\nHarbour Dues {verb} a charge.\nAnd ‘berth’ {verb} a place:\n(a) a quay\nEnd.\n"
    found = {term: text[start:end] for term, (start, end) in definitions_in(text).items()}
    assert found == {
        "Harbour Dues": f"Harbour Dues {verb} a charge.",
        "berth": f"‘berth’ {verb} a place:\n(a) a quay",
    }
    assert vocabulary_of(text).defined == found.keys()


def test_a_name_given_in_passing_is_not_a_definition():
    assert vocabulary_of('Northwind (the "Supplier") and Fjord (the “Buyer”)') == (
        set(),
        {"Supplier", "Buyer"},
    )


@pytest.mark.parametrize(
    ("pattern", "cues"),
    [
        (provisions._DEFINITION, provisions._DEFINITION_CUES),
        (provisions._NAMED_IN_PASSING, provisions._PASSING_CUES),
    ],
)
def test_reading_only_the_lines_with_a_cue_misses_nothing(pattern, cues):
    pieces = [
        *"\"“”‘’',()\n\n ",
        "Dues",
        " Port",
        " of",
        " shall",
        " mean",
        " means",
        " meant",
        " is defined",
    ]
    pieces += [" have the meaning", " refer to", " refers to", '"Dues"', "“Port”"]
    text = "".join(random.Random(0).choices(pieces, k=30_000))
    expected = [match.span() for match in pattern.finditer(text)]
    assert len(expected) > 100
    assert [match.span() for match in provisions._matches(pattern, cues, text)] == expected


def test_a_document_is_looked_through_once_until_its_own_text_changes(services, add, monkeypatch):
    def defined():
        found = services.search.within(scope(), "Who buys the herring?", 1, mode="local")
        assert found.passages[0].text == ORDER
        return [passage.text for passage in found.further]

    def scope():
        return services.library.scope(LOCAL_USER, None, None)

    read, texts = [], PassageStore.texts
    monkeypatch.setattr(PassageStore, "texts", lambda store, key: read.append(key) or texts(store, key))
    monkeypatch.setattr(search, "SMALLEST_PREPARED", 1)
    add("order.txt", ORDER)
    terms = add("terms.txt", "Ports levy their own charges.")
    services.search.warm_up()
    assert len(read) == 2
    add("plums.txt", "Plums are pruned in June.")
    assert defined() == [] and len(read) == len(set(read)) == 3

    # As OCR or a newer reader does: other text for the same content.
    (content,) = (record.served_id for record in scope() if record.id == terms.id)
    text, store = '"Harbour Dues" means what a port levies.', services.search._passages
    store.replace(content, "{}", [PassageDraft(0, len(text), [], "", "", text, "key")])
    services.indexer.refresh(content)
    assert defined() == [text] and read[3:] == [content]

    services.library.remove(LOCAL_USER, terms.id)
    assert content not in services.search._vocabularies._known
