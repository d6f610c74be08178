"""Says what a piece of work will take, before its calls are made."""

from rag.models.providers.base import ChatModel
from rag.models.providers.faults import duration
from rag.text.wording import count
from rag.tools.base import Progress

NOTABLE_SHARE = 0.02  # of a day's allowance


async def announce(progress: Progress, model: ChatModel, calls: int, read: int, written: int) -> str:
    """`read` and `written` are the tokens of all calls together. One cheap call goes unannounced.

    Gives what it said, for later statuses to repeat: in the page each takes the place of the last.
    """
    limits, tokens = model.limits, read + written
    share = tokens / limits.tokens_a_day if limits.tokens_a_day else 0
    if calls < 2 and share < NOTABLE_SHARE:
        return ""
    costs = [count(calls, "call")]
    if limits.tokens_a_second:
        costs.append(f"{duration(read / limits.tokens_a_second)} of reading")
    elif limits.tokens_a_minute and calls > 1 and tokens > limits.tokens_a_minute:
        costs.append(f"{duration(60 * (tokens / limits.tokens_a_minute - 1))} of waiting")
    if share:
        costs.append(f"{max(share, 0.01):.0%} of a free day's tokens")
    elif len(costs) == 1:
        costs.append(f"{max(round(tokens, -2), 100):,} tokens")
    said = f"This takes about {', '.join(costs[:-1])} and {costs[-1]}"
    await progress.status("generating", said)
    return said
