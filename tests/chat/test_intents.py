import numpy as np
import pytest

from benchmarks.intents import labelled
from benchmarks.intents.__main__ import route
from rag.chat import requests
from rag.models.encoders.embedder import LocalEmbedder
from rag.models.encoders.loader import Encoders
from rag.retrieval.intents import WEIGHTS, Intents
from rag.settings import Settings
from rag.types import Turn
from tests.support.asking import ask


@pytest.fixture(scope="module")
def intents(encoders):
    return Intents(encoders)


def test_the_weights_were_fitted_to_todays_examples():
    with np.load(WEIGHTS) as stored:
        assert stored["examples"] == labelled.digest(), "Run `python -m benchmarks.intents --fit`."


@pytest.mark.parametrize(("by_meaning", "least"), [(True, 0.93), (False, 0.87)])
def test_requests_that_it_was_not_fitted_to(intents, by_meaning, least):
    reader = intents if by_meaning else Intents(None)
    right = [route(reader.of(each.text).kind) == route(each.kind) for each in labelled.read("held_out.txt")]
    assert np.mean(right) >= least


def test_what_needs_writing_among_requests_that_it_was_not_fitted_to(intents):
    said = {True: [], False: []}
    for each in labelled.read("writing_held_out.txt"):
        said[each.needs_writing].append(intents.of(each.text).needs_writing)
    assert np.mean(said[True]) >= 0.85 and np.mean(said[False]) <= 0.04


@pytest.mark.parametrize(
    ("question", "reach"),
    [
        ("What is summary judgment?", "lookup"),
        ("Which documents do I have to submit?", "lookup"),
        ("comet", "lookup"),
        ("Thanks! And when is the rent due?", "lookup"),
        ("which of our licences can be transferred", "across"),
        ("draft an email to the caterer cancelling Friday", "broad"),
        ("Summarise this. " + "The tenant pays the rent. " * 20, "broad"),
    ],
)
def test_what_is_searched_for_and_how_widely(intents, question, reach):
    assert (intents.of(question).kind, intents.of(question).reach) == (reach, reach)


@pytest.mark.parametrize(
    ("question", "subject", "language", "sentences"),
    [
        ("Summarize", "", "English", None),
        ("Can you please summarise report.pdf for me?", "report.pdf", "English", None),
        ("TL;DR", "", "English", 3),
        ("Summarise the brief", "the brief", "English", None),
        ("Give me an overview of chapter 2 in German", "chapter 2", "German", None),
        ("Sum up the lease in five bullet points.", "the lease", "English", 5),
        ("a 100 word summary of the lease", "the lease", "English", 4),
        ("Fasse das Dokument kurz zusammen", "das Dokument", "German", 3),
        ("¿De qué trata este documento?", "este documento", "Spanish", None),
        ("Résume ce document", "ce document", "French", None),
        ("请总结一下这份文档。", "这份文档", "Chinese", None),
    ],
)
def test_what_a_request_for_a_summary_spells_out(intents, question, subject, language, sentences):
    intent = intents.of(question)
    assert (intent.kind, requests.subject_of(question, intent)) == ("summary", subject)
    assert requests.summary_wish(question, subject, intent.language) == requests.SummaryWish(
        language, sentences
    )


def test_another_embedder_is_not_used_and_a_server_is_not_asked(encoders, monkeypatch):
    monkeypatch.setattr(LocalEmbedder, "token_states", None)
    monkeypatch.setattr(LocalEmbedder, "embed_queries", lambda *_: np.full((1, 384), 384**-0.5))
    remote = Encoders(Settings(embedding_model="ollama:nomic-embed-text"))
    monkeypatch.setattr(remote, "get", None)
    for others in (encoders, remote):
        assert Intents(others).of("give me the gist of the lease").kind == "summary"


async def test_small_talk_is_answered_in_its_language_and_loses_no_subject(services, add):
    add("ferry.txt", "The Orla ferry takes ten cars. It was built in 1961.")
    add("mill.txt", "The mill grinds rye. It was built in 1820.")
    first = await ask(services, "How many cars does the Orla ferry take?", provider="quotes")
    later = {"conversation_id": first.conversation_id, "provider": "quotes"}
    said = ["How many cars does the Orla ferry take?", first.answer]
    for words, reply in [
        ("ok, got it", "You're welcome."),
        ("Danke!", "Gern geschehen."),
        ("谢谢", "不客气。"),
    ]:
        assert (await ask(services, words, **later)).answer == reply
        said += [words, reply]
    own = [Turn(role=("user", "assistant")[n % 2], content=text) for n, text in enumerate(said)]
    for earlier in (later, {"history": own, "provider": "quotes"}):
        assert "1961" in (await ask(services, "When was it built?", **earlier)).answer.split("\n")[0]
    shorter = await ask(services, "shorter", history=own, provider="quotes")
    assert shorter.route == "rework" and "ten cars" in shorter.answer
