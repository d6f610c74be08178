from rag.tools.search import search
from rag.types import LOCAL_USER, Question


async def events_of(services, question, **fields):
    return [event async for event in services.chat.stream(LOCAL_USER, Question(question=question, **fields))]


async def ask(services, question, **fields):
    """The stream's last event."""
    return (await events_of(services, question, **fields))[-1]


def passages_for(services, query, user=LOCAL_USER, collection=None, documents=None, filters=None, **options):
    context = services.tools.context(user, collection, documents, filters)
    return search(context, query, **options).found.passages
