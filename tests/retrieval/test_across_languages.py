"""With the real multilingual embedder, which this module loads once."""

import io

import pytest

from rag.library.ingestion import languages
from rag.library.ingestion.languages import COMING, ROLE
from rag.models.encoders.loader import Encoders
from rag.retrieval.search import ONLY_KEYWORDS
from rag.services import Services
from rag.settings import Settings
from rag.text.language import asks_in_english, foreign_places
from rag.types import LOCAL_USER
from tests.support.asking import ask
from tests.support.texts import BRIDGE, HANDBOOK, LEASE, TELESCOPE
from tests.support.waiting import eventually, settled

BEES = (
    "Die Bienenstöcke stehen hinter der alten Scheune. Der Honig wird zweimal im Jahr geerntet, im Juni und "
    "im August. Wer gestochen wird, findet eine Salbe im Schrank neben der Tür."
)
FERRY = "El barco sale del puerto a las ocho de la mañana. Los perros viajan gratis si llevan una correa."
LIBRARY = "图书馆每周一闭馆。每位读者最多可以借十本书，逾期归还需要缴纳罚款。"
ENGLISH = {"lease.md": LEASE, "orchard.md": HANDBOOK, "telescope.md": TELESCOPE, "bridge.md": BRIDGE}
MIXED = ENGLISH | {"a.txt": BEES, "b.txt": FERRY, "c.txt": LIBRARY}


@pytest.fixture(scope="module")
def both():
    return Encoders(Settings())


@pytest.fixture(scope="module")
def mixed(tmp_path_factory, both):
    with Services(Settings(data_dir=tmp_path_factory.mktemp("mixed")), both) as services:
        yield filled(services, MIXED)


@pytest.fixture
def offline(settings, tmp_path):
    """The model is a folder that is not there, so asking for it shows in the status."""
    with Services(settings.model_copy(update={"multilingual_model": str(tmp_path / "absent")})) as services:
        yield services


def filled(services, texts):
    added = [
        services.library.add(LOCAL_USER, name, io.BytesIO(text.encode())) for name, text in texts.items()
    ]
    assert {settled(services, each.id).status for each in added} == {"ready"}
    return services


def search(services, question):
    return services.search.within(services.library.scope(LOCAL_USER, None), question, 5)


def stored(services):
    """The contents that have second vectors."""
    scope = services.library.scope(LOCAL_USER, None)
    return {each.name for each in scope if services.derived.starting_with(each.served_id, "vectors ")}


@pytest.mark.parametrize(
    ("question", "document", "across"),
    [
        ("How often is the honey harvested?", "a.txt", True),
        ("Do dogs travel for free on the boat?", "b.txt", True),
        ("How many books may a reader borrow?", "c.txt", True),
        ("How much notice ends the lease?", "lease.md", False),
        ("Wie hoch ist die monatliche Miete?", "lease.md", True),
        ("¿Cuándo se cosecha la miel?", "a.txt", True),
        ("望远镜的镜面有多大？", "telescope.md", True),
        ("Wann wird der Honig geerntet?", "a.txt", False),
    ],
)
def test_any_language_finds_any_other_in_a_mixed_library(mixed, question, document, across):
    found = search(mixed, question)
    assert (found.passages[0].document, found.relevant, found.across) == (document, True, across)
    assert found.notices == ()


@pytest.mark.parametrize("question", ["Who composed the Magic Flute?", "Wer komponierte die Zauberflöte?"])
def test_what_no_language_holds_is_not_relevant(mixed, question):
    assert not search(mixed, question).relevant


async def test_the_quote_is_chosen_by_its_meaning(mixed):
    answer = await ask(mixed, "In which months is the honey collected?")
    assert "Juni" in answer.answer and "Scheune" not in answer.answer and answer.value is None


@pytest.mark.parametrize("question", ["Wann wird der Honig geerntet?", "Wann wurde der Kölner Dom gebaut?"])
async def test_another_language_is_answered_only_on_its_topics(mixed, question):
    assert ((await ask(mixed, question)).outcome == "answered") == ("Honig" in question)


def test_english_passages_are_embedded_again_only_for_a_foreign_question(settings, both):
    with Services(settings, both) as services:
        filled(services, {"lease.md": LEASE, "a.txt": BEES})
        assert stored(services) == {"a.txt"}
        search(services, "How much is the rent?")
        assert stored(services) == {"a.txt"}
        search(services, "Wie hoch ist die Miete?")
        assert stored(services) == {"a.txt", "lease.md"}

        record = search(services, "When is the honey harvested?").passages[0]
        content = next(each for each in services.library.scope(LOCAL_USER, None) if each.name == "a.txt")
        services.library.remove(LOCAL_USER, record.document_id)
        eventually(lambda: not services.derived.starting_with(content.served_id, ""))


def test_a_search_that_cannot_wait_says_so_and_the_next_finds_it(settings, both, monkeypatch):
    monkeypatch.setattr(languages, "PATIENCE", 0)
    with Services(settings, both) as services:
        filled(services, ENGLISH)
        with both.foreground():  # holds the background work up
            assert search(services, "Wie hoch ist die monatliche Miete?").notices == (COMING,)
        eventually(lambda: stored(services) == set(ENGLISH))
        found = eventually(
            lambda: (f := search(services, "Wie hoch ist die monatliche Miete?")).relevant and f
        )
        assert found.passages[0].document == "lease.md"


def test_a_document_of_two_languages_is_found_in_both(settings, both):
    with Services(settings, both) as services:
        filled(
            services, {"farm.md": f"{HANDBOOK}\n\n{LEASE}\n\n# Imkerei\n\n{BEES}\n\n{BEES}", "b.md": BRIDGE}
        )
        assert "Honig" in search(services, "How often is the honey harvested?").passages[0].text
        assert "2,400" in search(services, "How much is the rent?").passages[0].text


def test_a_number_decides_among_many_foreign_passages_that_are_alike(settings, both):
    invoices = {
        f"{place}.txt": f"Die Rechnung KX-{7100 + 13 * place} wurde von uns geprüft und schon bezahlt."
        for place in range(60)
    }
    with Services(settings, both) as services:
        filled(services, invoices)
        for place in (4, 31, 57):
            found = search(services, f"Has the invoice KX-{7100 + 13 * place} been paid?")
            assert found.passages[0].document == f"{place}.txt"


def test_a_library_that_was_stored_without_them_catches_up(settings, encoders, both):
    with Services(settings, encoders) as services:
        filled(services, {"lease.md": LEASE, "a.txt": BEES})
        assert search(services, "¿Cuándo se cosecha la miel?").notices == (ONLY_KEYWORDS,)
        assert not stored(services)
    with Services(settings, both) as services:
        services.search.warm_up()
        eventually(lambda: stored(services) == {"a.txt"})


def test_an_english_library_never_asks_for_the_model(offline):
    table = "| Office | Address |\n|---|---|\n| Paris | 4 rue de la Paix |\n| Madrid | Calle de los Reyes 9 |"
    filled(
        offline, ENGLISH | {"offices.md": table, "quote.md": f"{LEASE}\n\nIts motto: Ende gut, alles gut."}
    )
    for question in "How much is the rent?", "de minimis threshold", "rue de la Paix", "chi square result":
        search(offline, question)
    offline.search.warm_up()
    assert ROLE not in [model.role for model in offline.encoders.status()]


def test_without_the_model_words_are_searched_and_the_cause_is_given(offline):
    filled(offline, {"lease.md": LEASE, "a.txt": BEES})
    found = search(offline, "Wann wird der Honig geerntet?")
    assert (found.passages[0].document, found.relevant) == ("a.txt", True)
    (notice,) = found.notices
    assert "by their words alone" in notice and "MULTILINGUAL_MODEL=off" in notice


@pytest.mark.parametrize(
    ("texts", "places"),
    [
        ([LEASE, "12 | 14 | 9"], []),
        ([BEES, "12 | 14 | 9", FERRY], [0, 1, 2]),
        ([LEASE, "12 | 14 | 9", LIBRARY * 4], [2]),
        ([LEASE] * 20 + [FERRY], []),
        ([], []),
    ],
)
def test_which_passages_count_as_foreign(texts, places):
    assert foreign_places(texts) == places


@pytest.mark.parametrize(
    ("question", "english"),
    [
        ("Was kostet in München ein Zimmer?", False),
        ("Kubernetes Operator是什么？", False),
        ("Wozu dienen solche Filter?", False),
        ("résumé for Anna", None),
        ("Nearest café open today?", None),
    ],
)
def test_a_doubtful_question_gets_a_second_opinion(question, english):
    assert asks_in_english(question) is english
