"""Small aids for tests that use the providers without the rest of the product."""

from rag.models.providers.base import PromptMessage, Text

PROMPT = [PromptMessage("system", "Answer briefly."), PromptMessage("user", "What is the fee?")]


class MemoryPreferences:
    def __init__(self):
        self.values = {}

    def get(self, user_id, key):
        return self.values.get((user_id, key))

    def set(self, user_id, key, value):
        self.values[user_id, key] = value


async def ask(model, messages=PROMPT, **options):
    return [event async for event in model.stream(messages, **options)]


def text_of(events):
    return "".join(event.text for event in events if isinstance(event, Text))
