"""One call to a language model: some columns, and the text to answer them from."""

import re
from collections.abc import Sequence
from contextlib import aclosing

from rag.errors import ProviderError
from rag.grids.prompting import Reply, prompt, replies_in, schema_for
from rag.models.providers.base import ChatModel, Finish, PromptMessage, Text
from rag.models.providers.faults import BadJson
from rag.models.providers.thinking import Retraction
from rag.tools.base import Progress
from rag.types import Column

# How a server says that it takes no schema.
_NO_SCHEMA = re.compile(r"response[_ ]format|json[_ ]schema|structured output|grammar", re.IGNORECASE)
_FAULTS = {
    "complete": "gave no answer to this column that can be read. Retry it, or choose another model.",
    "truncated": "ran out of room before it had answered this column. Retry it, or choose another model.",
    "refused": "refused to answer about this document.",
}


class Asker:
    def __init__(self, model: ChatModel, progress: Progress) -> None:
        self._model, self._progress = model, progress
        self._by_schema = "schema" in model.capabilities

    async def ask(self, text: str, columns: Sequence[Column], extent: str) -> list[Reply | str]:
        """Each column's reply, or why there is none. What a cut reply did not reach is asked again."""
        written, ending = await self._written(prompt(text, columns, extent), len(columns))
        replies = replies_in(written)
        rest = [at for at in range(len(columns)) if at not in replies]
        again: dict[int, Reply | str] = {}
        if ending == "truncated" and 0 < len(rest) < len(columns):
            again = dict(zip(rest, await self.ask(text, [columns[at] for at in rest], extent), strict=True))
        fault = f"{self._model.model} {_FAULTS[ending]}"
        return [replies.get(at) or again.get(at, fault) for at in range(len(columns))]

    async def _written(self, messages: Sequence[PromptMessage], questions: int) -> tuple[str, str]:
        text, ending = "", "complete"
        try:
            schema = schema_for(questions) if self._by_schema else None
            async with aclosing(self._model.stream(messages, schema=schema)) as parts:
                async for part in parts:
                    if isinstance(part, Text):
                        text = part.text if isinstance(part, Retraction) else text + part.text
                        continue
                    await self._progress.note(part)
                    if isinstance(part, Finish):
                        text, ending = part.written or text, part.reason
        except ProviderError as error:
            if isinstance(error, BadJson) and error.written:
                return error.written, ending
            if not (self._by_schema and (isinstance(error, BadJson) or _NO_SCHEMA.search(error.message))):
                raise
            self._by_schema = False  # the prompt describes the reply too
            return await self._written(messages, questions)
        return text, ending
