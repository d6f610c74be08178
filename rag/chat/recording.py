"""Runs the steps that make an answer, keeps what they have made, and ends the stream exactly once."""

import asyncio
import logging
import time
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing

from rag import events
from rag.chat.draft import Draft
from rag.failures import to_failure
from rag.types import Answer, Failure

log = logging.getLogger(__name__)

SAVE_EVERY_SECONDS = 2.0  # so that a killed server keeps most of a partial answer

Save = Callable[[Answer, Failure | None], None]


async def record(
    steps: AsyncGenerator[events.Event, None], draft: Draft, save: Save
) -> AsyncGenerator[events.Event, None]:
    def saved(error: Failure | None = None) -> Answer:
        answer = draft.answer()
        save(answer, error)
        return answer

    ending: events.Done | events.Error
    try:
        async with aclosing(steps):
            last_save = -SAVE_EVERY_SECONDS
            async for event in steps:
                if time.monotonic() - last_save > SAVE_EVERY_SECONDS:
                    await asyncio.to_thread(saved)
                    last_save = time.monotonic()
                yield event
        ending = events.Done(**dict(await asyncio.to_thread(saved)))
    except (asyncio.CancelledError, GeneratorExit):
        saved()  # not awaited: a cancelled task may get no further turn
        raise
    except Exception as error:
        ending = events.Error(error=to_failure(error))
        try:
            ending.partial = draft.answer()
            await asyncio.to_thread(save, ending.partial, ending.error)
        except Exception:  # the stream must still end with the first cause
            log.exception("A failed answer could not be stored")
    yield ending
