"""Decides the calls for one document. The estimate and the work itself both ask here, and so agree."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from rag.errors import ProviderError
from rag.grids.prompting import prompt, schema_for
from rag.models.providers.base import ChatModel
from rag.models.providers.budget import MOST_TOKENS, PASSAGE_TOKENS
from rag.models.providers.model import count_prompt
from rag.types import Column
from rag.vendors import VENDORS

ANSWER_TOKENS = 130  # that are kept free for a column
THOUGHT_TOKENS = 400  # and for the reasoning that is paid for out of the answer
EXTENT_TOKENS = 50  # the line that says how much of the document is given
MOST_COLUMNS, MOST_COLUMNS_SMALL = 25, 6  # in one call
SMALL_ROOM = 8000  # tokens of text; a small model overlooks much in more, whatever its window
FEW_CALLS = 3
AT_ONCE = 3  # documents
MOST_WHOLE = 200_000  # tokens; more is mostly cost
FEWEST_PASSAGES, MOST_PASSAGES, MOST_PASSAGES_SMALL = 3, 12, 4  # for a column, where they are gathered
OPENING = 2  # passages, which say what the document is and who is in it


@dataclass(frozen=True)
class Call:
    columns: range
    part: range | None  # the passages that it reads. None: the best for its columns
    text_tokens: int
    tokens: int  # of the whole prompt


class Planner:
    def __init__(self, model: ChatModel, columns: Sequence[Column]) -> None:
        most = min(len(columns), MOST_COLUMNS if model.is_capable else MOST_COLUMNS_SMALL)
        self.model = model = model.unhurried(most * ANSWER_TOKENS + THOUGHT_TOKENS)
        self._columns = columns
        self._most = max(1, min(most, (model.limits.answer_tokens - THOUGHT_TOKENS) // ANSWER_TOKENS))
        self._frames: dict[range, int] = {}

    def calls(self, costs: Sequence[int], share: float = 1) -> list[Call]:
        """`costs` are each passage's tokens. `share` is how much of the model's room may be used."""
        groups = self._groups(self._most)
        room = self.model.limits.prompt_tokens - max(map(self._frame, groups))
        room = int(share * (room if self.model.is_capable else min(room, SMALL_ROOM)))
        if room < min(sum(costs), PASSAGE_TOKENS):
            raise ProviderError(
                f"{self.model.model} has no room for a document beside these questions. "
                "Shorten them, raise CONTEXT_WINDOW, or choose another model.",
                type="too_large",
            )
        each = MOST_PASSAGES if self.model.is_capable else MOST_PASSAGES_SMALL
        gathered = [
            self._call(group, None, min(room, sum(costs), (OPENING + each * len(group)) * PASSAGE_TOKENS))
            for group in self._groups(min(self._most, max(1, room // (FEWEST_PASSAGES * PASSAGE_TOKENS))))
        ]
        parts = _parts(costs, room)
        few = max(FEW_CALLS if self.model.is_capable else 1, len(gathered) // len(groups))
        if len(parts) > few or sum(costs) > MOST_WHOLE or max(costs) > room:
            return gathered
        return [self._call(group, part, sum(costs[at] for at in part)) for group in groups for part in parts]

    def _call(self, columns: range, part: range | None, tokens: int) -> Call:
        return Call(columns, part, tokens, tokens + self._frame(columns))

    def _groups(self, most: int) -> list[range]:
        total = len(self._columns)
        number = math.ceil(total / most)
        return [range(total * at // number, total * (at + 1) // number) for at in range(number)]

    def _frame(self, group: range) -> int:
        """The tokens of a prompt without its text. Some providers count the schema too."""
        if group not in self._frames:
            count, messages = self.model.count_tokens, prompt("", [self._columns[at] for at in group], "")
            schema = count(str(schema_for(len(group)).model_json_schema())) if self.model.is_capable else 0
            self._frames[group] = count_prompt(messages, count=count) + EXTENT_TOKENS + schema
        return self._frames[group]


def rows_at_once(model: ChatModel | None) -> int:
    """Several only for a hosted model whose minute, as far as is known, has room for their longest calls."""
    if not (model and VENDORS[model.provider].hosted):
        return 1
    a_minute = model.limits.tokens_a_minute
    return AT_ONCE if not a_minute or a_minute >= AT_ONCE * MOST_TOKENS["thorough"] else 1


def cost_of(model: ChatModel, text: str) -> int:
    return model.count_tokens(text) + 1  # with the line break after it


def _parts(costs: Sequence[int], room: int) -> list[range]:
    """Each begins with the last passage of the one before, so that a clause at the break is read whole."""
    parts, start, used = [], 0, 0
    for at, cost in enumerate(costs):
        if used + cost > room and at > start:
            parts.append(range(start, at))
            start, used = (at - 1, costs[at - 1]) if costs[at - 1] + cost <= room // 2 else (at, 0)
        used += cost
    return [*parts, range(start, len(costs))]
