"""Has the chosen model write further things to search for. The user's own words are searched anyway."""

import re
from collections.abc import AsyncGenerator
from contextlib import aclosing

from rag import events
from rag.chat.draft import Draft
from rag.chat.side_call import SideCall
from rag.models.providers.base import ChatModel, PromptMessage
from rag.settings import Settings

MULTI_QUERY = "Write three other wordings of the user's question, one on each line, and nothing else."
HYDE = "Write two sentences from a document that would answer the user's question, and nothing else."
WITHOUT = "Only your own words were searched."
MOST_WORDINGS = 3
LONGEST = 600  # characters

_LIST_MARK = re.compile(r"^\s*(?:[-*•]|\d+[.)])\s*")


async def reword(
    model: ChatModel, settings: Settings, question: str, draft: Draft
) -> AsyncGenerator[events.Event, None]:
    """Adds to `draft.wordings`."""
    for wanted, instructions in ((settings.multi_query, MULTI_QUERY), (settings.hyde, HYDE)):
        if not wanted:
            continue
        prompt = [PromptMessage("system", instructions), PromptMessage("user", question)]
        call = SideCall(model, prompt, LONGEST, draft)
        steps = call.steps(asks="what to search for", timing="rewording", instead=WITHOUT)
        async with aclosing(steps):
            async for status in steps:
                yield status
        if call.text is None:
            return
        lines = [call.text] if instructions == HYDE else call.text.splitlines()
        wordings = (_LIST_MARK.sub("", line).strip() for line in lines)
        draft.wordings += [wording for wording in wordings if wording][:MOST_WORDINGS]
