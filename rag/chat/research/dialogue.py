"""The messages of one answer's research. Older sources are shortened, so that it keeps within the budget."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from rag.chat.research.actions import Observation, specs
from rag.models.providers.base import CallMessage, ChatModel, PromptMessage, ResultMessage, ToolCall
from rag.models.providers.model import count_prompt
from rag.pictures.looking import Look, sees
from rag.text.tokens import cut_to_tokens
from rag.text.wording import count
from rag.tools.base import ToolContext
from rag.tools.prompts import Prompt, as_data, quote_source
from rag.types import Passage, Source

LONGEST_RESULT = 6000  # tokens
OPENING = 120  # characters that a shortened source keeps
SHORTENED = "… (shortened)"

_MARK = re.compile(r"\[(\d{1,3})\]")


@dataclass
class _Entry:
    message: PromptMessage
    sources: Sequence[Source] = ()


class Dialogue:
    def __init__(self, context: ToolContext, model: ChatModel, first: Prompt) -> None:
        self._context, self._model = context, model
        *before, asked = first.messages
        self._entries = [*map(_Entry, before), _Entry(asked, first.sources)]
        self._whole = [x for x in first.sources if not x.picture]  # those that the model can still read
        self._used = {source.n for source in first.nearest or ()}  # the likeliest, and operands
        self.sources = {source.n: source for source in first.sources}

    @property
    def messages(self) -> list[PromptMessage]:
        return [entry.message for entry in self._entries]

    @property
    def tokens(self) -> int:
        return count_prompt(self.messages, specs(sees(self._model)), self._model.count_tokens)

    def by_worth(self) -> list[Source]:
        """Those to keep longest first: what was computed or computed from, and then the latest."""
        sources = {source.n: source for entry in reversed(self._entries) for source in entry.sources}
        return sorted(sources.values(), key=lambda source: not (source.n in self._used or source.end == 0))

    def say(self, message: PromptMessage) -> None:
        self._entries.append(_Entry(message))
        for call in message.calls if isinstance(message, CallMessage) else ():
            self._used.update(map(int, _MARK.findall(str(call.arguments))))

    def show(self, look: Look) -> None:
        self._entries.append(_Entry(look.message))
        self.sources[look.source.n] = look.source

    def observe(self, call: ToolCall, observation: Observation, room: int) -> None:
        """`room` is in tokens."""
        room = min(room, LONGEST_RESULT)
        remark = cut_to_tokens(observation.remark, room // 2)
        room -= self._model.count_tokens(remark)
        quoted, sources, known, left_out = "", list[Source](), [], list[Passage]()
        for passage in observation.passages:
            if holder := next((each for each in self._whole if _holds(each, passage)), None):
                known.append(holder.n)
            elif left_out or (sources and self._model.count_tokens(passage.text) > room):
                left_out.append(passage)
            else:
                source = self._context.evidence.add(passage)
                shown = source.model_copy(update={"text": cut_to_tokens(source.text, 2 * max(room, 100))})
                text = quote_source(shown, None, True)
                quoted, room = quoted + text, room - self._model.count_tokens(text)
                sources.append(source)
        remarks = [remark if observation.passages or remark else "Nothing was found."]
        if known:
            remarks.append(f"See above: {''.join(f'[{n}]' for n in dict.fromkeys(known))}.")
        if left_out:
            remarks.append(
                as_data(f"No room for {count(len(left_out), 'more passage')}, from {left_out[0].place} on.")
            )
        self._entries.append(_Entry(ResultMessage(quoted + " ".join(filter(None, remarks)), call), sources))
        self._whole += sources
        self._used.update(known)
        self.sources |= {source.n: source for source in sources}

    def fit(self, budget: int) -> bool:
        """False if it cannot be made to."""
        over = self.tokens - budget
        for source in reversed(self.by_worth()):
            if over <= 0:
                break
            if source in self._whole and len(source.text) > 2 * OPENING:
                self._whole.remove(source)
                over -= self._shorten(source)
        return over <= 0

    def _shorten(self, source: Source) -> int:
        """Gives the tokens that it saves."""
        whole, short = as_data(source.text), as_data(source.text[:OPENING]) + SHORTENED
        saved = 0
        for entry in self._entries:
            if source in entry.sources and whole in entry.message.content:
                content = entry.message.content.replace(whole, short, 1)
                is_result = isinstance(entry.message, ResultMessage)
                entry.message = (
                    replace(entry.message, content=content) if is_result else PromptMessage("user", content)
                )
                saved += self._model.count_tokens(whole) - self._model.count_tokens(short)
        return saved


def _holds(source: Source, passage: Passage) -> bool:
    if passage.end == 0:
        return (source.id, source.text) == (passage.id, passage.text)
    return (
        source.document_id == passage.document_id
        and source.start <= passage.start
        and passage.end <= source.end
    )
