"""The one place that waits and asks again. The vendors' own retries are off, because they multiply."""

import asyncio
import math
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing

from rag.errors import ProviderError
from rag.models.providers.base import Finish, Text, Waiting
from rag.models.providers.faults import Passing, duration

ATTEMPTS = 4
LONGEST_WAIT = 90  # seconds over all attempts; enough for a limit that is counted by the minute


async def with_retries(
    attempt: Callable[[], AsyncGenerator[Text | Finish, None]],
) -> AsyncGenerator[Text | Waiting | Finish, None]:
    waited = 0
    for number in range(1, ATTEMPTS + 1):
        begun = False
        try:
            async with aclosing(attempt()) as events:
                async for event in events:
                    begun = True
                    yield event
            return
        except Passing as fault:
            # A second answer would not continue the words already shown.
            if begun or number == ATTEMPTS:
                raise
            seconds = 2 ** (number - 1) if fault.retry_after is None else math.ceil(fault.retry_after)
            if waited + seconds > LONGEST_WAIT:
                cure = f"Ask again in {duration(seconds)}, or choose another model or provider."
                raise ProviderError(f"{fault.reason}. {cure}", type=fault.type) from None
            reason = fault.reason
        waited += seconds
        for left in range(seconds, 0, -1):
            yield Waiting(left, reason)
            await asyncio.sleep(1)
