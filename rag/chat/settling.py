"""Follows an answer as it is made, and tells how much of it is final."""

import asyncio
from contextlib import aclosing

from rag import events
from rag.chat.asking import Steps
from rag.chat.draft import Draft
from rag.grounding.citations import NOT_ASKED, Grounded
from rag.grounding.finality import final_statements
from rag.grounding.statements import split_answer

LOOK_AFTER = 1 / 200  # of the text must be new: a look reads all of it, too much for every token


async def settling(steps: Steps, draft: Draft) -> Steps:
    """The steps, with a `Settled` whenever more is final. The answer in `Done` begins with each of them."""
    told, seen = Grounded("", []), 0
    async with aclosing(steps):
        async for event in steps:
            yield event
            size = len(draft.text)
            if isinstance(event, events.Token) and not draft.grounded and size - seen < LOOK_AFTER * size:
                continue
            seen = size
            final = await asyncio.to_thread(_final, draft, len(told.sentences)) if draft.text else None
            if final and len(final.text) > len(told.text):
                told = final
                yield events.Settled(answer=final.text, sentences=final.sentences)


def _final(draft: Draft, known: int) -> Grounded | None:
    """None if there is nothing beyond the `known` sentences."""
    is_written = draft.outcome != "stopped"
    if draft.grounded:
        # A comparison only gains rows. Any other unfinished text is a stand-in, as a summary's quotes are.
        return draft.grounded if is_written or draft.route == "compare" else None
    split = split_answer if is_written else final_statements
    text, statements = split(draft.text, draft.grounder.highest)
    if len(statements) <= known:
        return None
    final = draft.grounder.mend(text, statements, None if draft.verify else NOT_ASKED)
    return None if draft.route == "rework" and _may_inherit_citations(final) else final


def _may_inherit_citations(reworked: Grounded) -> bool:
    """A translation without marks gets those of the answer before it, once it is whole."""
    return all(
        each.verdict in ("unchecked", "no_claim") and not each.citations for each in reworked.sentences
    )
