import pytest

from rag.errors import InvalidInput, NotFound
from rag.retrieval.naming import heading_match
from rag.types import LOCAL_USER, Turn
from tests.support.asking import passages_for
from tests.support.texts import BRIDGE, HANDBOOK, LEASE, TELESCOPE


@pytest.fixture
def names(services, add):
    for name, text in {"lease": LEASE, "orchard": HANDBOOK, "telescope": TELESCOPE, "bridge": BRIDGE}.items():
        add(f"{name}.md", text)
    return lambda query, **options: [p.document for p in passages_for(services, query, **options)]


def test_meaning_and_keywords_both_find(names):
    assert names("astronomy instrument")[0] == "telescope.md"
    assert names("410")[0] == "bridge.md"


def test_ticked_documents_and_collections_limit_the_search(names, add):
    other = add("other.md", "Rent is paid in cash.", "Other")
    assert "other.md" not in names("rent")
    assert names("rent", collection="Other", documents=[other.id]) == ["other.md"]
    assert set(names("rent", documents=["bridge.md"])) == {"bridge.md"}
    assert names("rent", documents=[]) == []
    with pytest.raises(NotFound, match=r"other\.md"):
        names("rent", documents=["other.md"])


@pytest.mark.parametrize("subject", ["Skerry telescope", "Tarn bridge"])
def test_a_follow_up_finds_its_subject(names, subject):
    history = [
        Turn(role="user", content=f"How big is the {subject}?"),
        Turn(role="assistant", content="Big."),
    ]
    assert names("When was it completed?", history=history)[0] == f"{subject.split()[1]}.md"


@pytest.mark.parametrize(("query", "size"), [("  ", 5), ("x" * 10_001, 5), ("rent", 0)])
def test_bad_searches_are_refused(services, query, size):
    with pytest.raises(InvalidInput):
        passages_for(services, query, size=size)


def test_a_heading_counts_by_the_share_of_it_that_is_named():
    match = heading_match("What does the maintenance schedule say about filters?")
    assert match("Part 2 › Maintenance Schedule") == 1
    assert match("Part 2 › Annual Maintenance Schedule › Spring") == pytest.approx(2 / 3)
    assert match("Part 3 › Schedule") == 0


def test_what_is_made_of_a_text_outlasts_other_uploads_but_not_its_own_change(services, add):
    add("a.txt", "The ferry leaves at noon.")
    (record,) = services.library.scope(LOCAL_USER, None)
    first = services.search.passages_of(record)
    add("b.txt", "The bridge opens at six.")
    assert services.search.passages_of(record) is first
    services.indexer.refresh(record.served_id)
    assert services.search.passages_of(record) is not first
