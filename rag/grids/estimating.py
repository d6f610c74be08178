"""Says what filling cells will take, without asking a language model."""

import math
from collections.abc import Sequence

from rag.grids.planning import Call, Planner, cost_of, rows_at_once
from rag.grids.prompting import INSTRUCTIONS
from rag.grids.types import Estimate
from rag.models.providers.base import ChatModel
from rag.models.providers.faults import duration
from rag.text.wording import count
from rag.tools.base import ToolContext
from rag.types import Column
from rag.vendors import VENDORS
from storage.documents import DocumentRecord

Work = Sequence[tuple[DocumentRecord, Sequence[Column]]]

LOCAL_SECONDS = 0.5  # for a cell with no language model, or for finding its passages
WRITTEN_TOKENS = 70  # for a usual cell
MOST_COUNTED = 2000  # passages; the tokens of the others are judged by their length
# Rough speeds. A hosted model's are in tokens a second.
HOSTED_READS, HOSTED_WRITES, HOSTED_START = 5000, 70, 1.5
WRITING_IS_SLOWER = 4  # than reading, on a computer of one's own


def estimate(context: ToolContext, work: Work) -> Estimate:
    cells = sum(len(columns) for _, columns in work)
    if not cells or (model := context.model) is None:
        alone = math.ceil(cells * LOCAL_SECONDS)
        said = f"{count(cells, 'cell')}: about {duration(alone)} on this computer, at no cost."
        summary = said if cells else "There is nothing to fill."
        return Estimate(cells=cells, calls=0, tokens=0, seconds=alone, dollars=0, summary=summary)

    calls = _calls(context, model, work)
    read = sum(call.tokens for call in calls)
    written = WRITTEN_TOKENS * sum(len(call.columns) for call in calls)
    at_once = min(rows_at_once(model), sum(bool(columns) for _, columns in work))
    tokens, seconds = read + written, _seconds(model, calls, read, written, at_once)
    a_day = model.limits.tokens_a_day  # only a free plan's is known
    price = context.kit.prices.of(context.user, model.provider, model.model, model.is_free or bool(a_day))
    dollars = None if price is None else round(read * price[0] + written * price[1], 4)

    sentences = [
        f"{count(cells, 'cell')}: {count(len(calls), 'call')} to {model.model}, "
        f"about {round(tokens, -2):,} tokens{f' and {duration(seconds)}' if seconds else ''}."
    ]
    if seconds is None:
        sentences.append("Its speed is not known.")
    if dollars is None:
        sentences.append("Its price is not known; prices are set under Evaluate.")
    elif dollars:
        sentences.append(f"It costs about ${max(dollars, 0.01):,.2f}.")
    elif not a_day:
        sentences.append("It costs nothing.")
    if a_day and tokens > a_day:
        days = math.ceil(tokens / a_day)
        sentences.append(
            f"That is {days} free days' tokens: it stops at each day's limit, and can be resumed."
        )
    elif a_day:
        sentences.append(f"That is {max(tokens / a_day, 0.01):.0%} of a free day's tokens.")
    if waiting := sum(not record.passages and record.status != "failed" for record, _ in work):
        sentences.append(f"This leaves out {count(waiting, 'document')} still being read.")
    return Estimate(
        cells=cells,
        calls=len(calls),
        tokens=tokens,
        seconds=seconds,
        dollars=dollars,
        summary=" ".join(sentences),
    )


def _calls(context: ToolContext, model: ChatModel, work: Work) -> list[Call]:
    step = 1 + sum(record.passages for record, _ in work) // MOST_COUNTED
    planners: dict[str, Planner] = {}
    calls = []
    for record, columns in work:
        texts = [each.text for each in context.kit.search.passages_of(record)] if columns else []
        if not texts:
            continue
        if step == 1:
            costs = [cost_of(model, text) for text in texts]
        else:
            sample = texts[min(step, len(texts)) // 2 :: step]
            rate = sum(cost_of(model, text) for text in sample) / max(1, sum(map(len, sample)))
            costs = [round(rate * len(text)) for text in texts]
        if (key := repr(columns)) not in planners:
            planners[key] = Planner(model, columns)
        calls += planners[key].calls(costs)
    return calls


def _seconds(model: ChatModel, calls: Sequence[Call], read: int, written: int, at_once: int) -> int | None:
    limits = model.limits
    if limits.tokens_a_second:
        read -= len(calls) * model.count_tokens(INSTRUCTIONS)  # cached, so not in the measured speed
        seconds = (read + written * WRITING_IS_SLOWER) / limits.tokens_a_second
    elif VENDORS[model.provider].hosted:
        seconds = (len(calls) * HOSTED_START + read / HOSTED_READS + written / HOSTED_WRITES) / at_once
    else:
        return None
    searched = [call for call in calls if call.part is None or not model.is_capable]
    seconds += LOCAL_SECONDS * sum(len(call.columns) for call in searched)
    if limits.tokens_a_minute:  # the first minute's are there at the start
        seconds = max(seconds, 60 * ((read + written) / limits.tokens_a_minute - 1))
    return math.ceil(seconds)
