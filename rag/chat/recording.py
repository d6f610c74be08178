"""Runs the steps that make an answer, keeps what they have made, and ends the stream exactly once."""

import asyncio
import logging
import time
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing

from rag import events
from rag.chat.conversations import is_whole
from rag.chat.draft import Draft
from rag.events import to_failure
from rag.types import Answer, Failure

log = logging.getLogger(__name__)

SAVE_EVERY_SECONDS = 2.0  # so that a killed server keeps most of a partial answer

Save = Callable[
    [Answer, Failure | None, bool], None
]  # the flag: it is whole, and may take the place of another


async def record(
    steps: AsyncGenerator[events.Event, None], draft: Draft, save: Save
) -> AsyncGenerator[events.Event, None]:
    def saved(has_ended: bool = False) -> Answer:
        answer = draft.answer()
        save(answer, None, has_ended and is_whole(answer))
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
        ending = events.Done(**dict(await asyncio.to_thread(saved, has_ended=True)))
    except (asyncio.CancelledError, GeneratorExit):
        saved()  # not awaited: a cancelled task may get no further turn
        raise
    except Exception as error:
        ending = events.Error(error=to_failure(error))
        try:
            ending.partial = draft.answer()
            await asyncio.to_thread(save, ending.partial, ending.error, False)
        except Exception:  # the stream must still end with the first cause
            log.exception("A failed answer could not be stored")
    yield ending
