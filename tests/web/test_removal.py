"""What the page says of conversations when a document or a collection goes."""

from rag.types import LOCAL_USER
from tests.support.asking import ask
from ui.web.panels.conversations import ConversationActions
from ui.web.panels.library import LibraryActions


async def test_only_citing_answers_are_counted_and_a_lost_collection_is_told(services, add):
    early = await ask(services, "Hello", provider="quotes")
    fees = add("fees.txt", "The mooring fee at Pebble Harbour is $5 a night.")
    tides = add("tides.txt", "High tide at Pebble Harbour is at noon.")
    answers = [await ask(services, "What is the mooring fee?", provider="quotes") for _ in range(2)]
    assert {source.document for each in answers for source in each.sources} == {"fees.txt"}
    actions = LibraryActions(services)
    assert actions.document_quotes(LOCAL_USER, fees.id) == "2 answers in 2 conversations"
    assert actions.document_quotes(LOCAL_USER, tides.id) == "answers that read it without citing it"

    def lost(answer):
        return ConversationActions(services).open_conversation(LOCAL_USER, answer.conversation_id)["lost"]

    assert lost(answers[0]) is None
    actions.delete_collection(LOCAL_USER, fees.collection, forget_quotes=True)
    assert (lost(early), lost(answers[0])) == (None, "This conversation’s collection has been deleted.")
