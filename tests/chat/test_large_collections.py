"""No question goes through all the documents, and one that would have to says so."""

import asyncio

import pytest

from benchmarks.speed import archive
from rag.chat import surveying
from rag.chat.tabulating import answering
from rag.library.about.wording import taken_to_mean
from rag.library.ingestion import languages
from rag.pictures import asked
from rag.services import Services
from rag.settings import Settings
from rag.tools.focus import focused
from rag.types import LOCAL_USER, Filters
from storage.records import Records
from tests.support.asking import ask

DOCUMENTS = 300
WORDS = "the ferry company paid a dividend of four cents and its harbour lease ends after notice of sales"


@pytest.fixture(scope="module")
def large(tmp_path_factory, encoders):
    folder = tmp_path_factory.mktemp("large") / "data"
    archive.build(folder, DOCUMENTS, DOCUMENTS, WORDS.split() * 20, encoders.embedder())
    with Services(Settings(data_dir=folder, llm_provider="quotes"), encoders) as opened:
        yield opened


def answer(large, question, **options):
    return asyncio.run(ask(large, question, collection=archive.ARCHIVE, **options))


def meant(large, question, **options):
    context = large.tools.context(LOCAL_USER, archive.ARCHIVE, **options)
    return [each.name for each in focused(context, question).focus]


def test_a_later_question_does_not_go_through_the_documents(large, monkeypatch):
    company = large.library.documents(LOCAL_USER, archive.ARCHIVE)[7].about.names[0]
    questions = "What does the {} cost?", f"What did {company} say about the {{}} in 2021?"
    for question in questions:
        answer(large, question.format("ferry"))
    passes = []
    for way in ("__iter__", "__reversed__"):
        monkeypatch.setattr(Records, way, lambda self: passes.append(len(self)) or iter(self[:]), False)
    for question in questions:
        assert answer(large, question.format("harbour")).trace.ranks
    assert max(passes) < DOCUMENTS


def test_what_is_kept_follows_a_correction_a_rename_and_a_deletion(large):
    record = large.library.scope(LOCAL_USER, archive.ARCHIVE)[-1]
    question = "What did Quillfeather pay?"
    assert meant(large, question) == []
    large.library.correct(LOCAL_USER, record.id, {"names": ["Quillfeather"]})
    assert meant(large, question) == [record.name]
    assert meant(large, question, excluded=[record.id]) == []
    assert meant(large, question, filters=Filters(file_types=["pdf"])) == []
    large.library.rename(LOCAL_USER, record.id, "marrow_9.txt")
    assert meant(large, "What is in marrow_9?") == ["marrow_9.txt"]
    large.library.delete_collection(LOCAL_USER, archive.SMALL)
    large.library.remove(LOCAL_USER, record.id)
    held = large.library.scope(LOCAL_USER, archive.ARCHIVE).lookups.values()
    assert held
    assert not [word for each in held for word in each.holders if "quillf" in word or "marrow" in word]
    assert meant(large, question) == []


def test_a_list_of_the_documents_says_that_it_is_cut(large):
    listed = answer(large, "List my documents")
    assert listed.answer.count("\n- ") == surveying.MOST_LISTED
    assert listed.coverage.startswith(f"Listed {surveying.MOST_LISTED} of ")


def test_a_table_of_too_many_documents_is_declined_without_their_rows(large, monkeypatch):
    monkeypatch.setattr(answering, "MOST_GRID_ROWS", 30)
    declined = answer(large, "Which of the contracts have a notice period?")
    assert (declined.outcome, declined.table) == ("not_found", None)
    assert "so I have read none of them" in declined.answer


def test_an_answer_names_some_of_the_documents_that_it_took_to_be_meant(large):
    count = len(meant(large, "What is the notice period in the contracts?"))
    found = answer(large, "What is the notice period in the contracts?", route="search")
    assert (len(found.focus), found.more_in_focus) == (100, count - 100)
    assert taken_to_mean(found).endswith(f" and {count - 5} more.")


def test_a_picture_is_looked_for_in_the_likeliest_documents(large):
    assert asked.ONLY_SOME in answer(large, "Show me figure 3").notice


def test_too_many_passages_get_no_second_vectors(large):
    sizes = dict.fromkeys(range(1, 11), languages.MOST_SEARCHED // 9)
    assert large.indexer.languages.vectors(sizes, whole=True) == (None, [languages.TOO_MANY])
