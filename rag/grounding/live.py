"""Checks an answer's finished sentences while later ones are still arriving."""

import asyncio

from rag.grounding.citations import Grounder
from rag.grounding.statements import split_answer
from rag.types import Sentence


class LiveCheck:
    def __init__(self, grounder: Grounder) -> None:
        self._grounder = grounder
        self._checked = 0
        self._running: asyncio.Task[list[Sentence]] | None = None

    def poll(self, text: str) -> list[Sentence]:
        """The sentences that have been checked since the last call. It never waits."""
        if self._running and not self._running.done():
            return []
        sentences = self._running.result() if self._running else []
        # The last sentence may yet grow, or be followed by its mark.
        self._running = asyncio.create_task(asyncio.to_thread(self._check, text, slice(self._checked, -1)))
        return sentences

    async def finish(self, text: str) -> list[Sentence]:
        sentences = await self._running if self._running else []
        # All of it: a sentence that was checked before its mark had come is another statement now.
        reported = self._checked
        return sentences + (await asyncio.to_thread(self._check, text, slice(None)))[reported:]

    def _check(self, text: str, which: slice) -> list[Sentence]:
        _, statements = split_answer(text, self._grounder.highest)
        sentences = [self._grounder.sentence(statement) for statement in statements[which]]
        self._checked += len(sentences)
        return sentences
