"""A model call that only helps the search, so the answer goes on if it fails."""

from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing

from rag import events
from rag.chat.draft import Draft
from rag.chat.generation import Reply
from rag.errors import ProviderError
from rag.models.providers.base import ChatModel, PromptMessage


class SideCall:
    def __init__(
        self, model: ChatModel, messages: Sequence[PromptMessage], longest: int, draft: Draft
    ) -> None:
        self._model = model
        self._reply = Reply(model, messages, longest, draft)
        self._draft = draft
        self.text: str | None = None  # stays None if the call fails

    async def steps(self, *, asks: str, timing: str, instead: str) -> AsyncGenerator[events.Status, None]:
        """Makes the call. If it fails, a notice says what is done `instead`, and why."""
        yield events.Status(stage="searching", message=f"Asking {self._model.model} {asks}")
        try:
            with self._draft.timed(timing):
                async with aclosing(self._reply.waits()) as waits:
                    async for status in waits:
                        yield status
        except ProviderError as error:
            self._draft.notices.append(f"{instead} {error.message}")
        else:
            self.text = self._reply.text
