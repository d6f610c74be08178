"""Has the model spell out a follow-up that points into the last answer, where joining questions cannot."""

import re
from collections.abc import Sequence
from contextlib import aclosing

from rag.chat.asking import Asking, Steps
from rag.chat.memory import exchanges_of
from rag.chat.prompts import rewrite_prompt
from rag.chat.side_call import SideCall
from rag.models.providers.base import ChatModel
from rag.text.keywords import terms
from rag.types import Turn

WITHOUT = "The question was searched as you wrote it."
LONGEST = 300  # characters

_INTO_THE_ANSWER = re.compile(
    r"\bthe (?:former|latter|(?:first|second|third|fourth|last|other)"
    r"(?: ones?\b| of (?:these|those|them)|\W*$))"
    r"|\b(?:point|item|option|number) \d\W*$|\byou (?:just )?(?:mentioned|said|listed|named)\b",
    re.IGNORECASE,
)
_PERSON = re.compile(r"\b(?:he|him|his|she|her)\b", re.IGNORECASE)


def needs_rewrite(question: str, history: Sequence[Turn]) -> bool:
    exchanges = exchanges_of(history[-2:])
    if not exchanges:
        return False
    asked_who = exchanges[0].asked.lower().startswith("who")
    return bool(_INTO_THE_ANSWER.search(question) or (asked_who and _PERSON.search(question)))


async def rewrite(model: ChatModel, asking: Asking) -> Steps:
    """Sets `draft.rewritten`, unless the model fails or its rewrite is absurd."""
    draft, (last,) = asking.draft, exchanges_of(asking.history[-2:])
    call = SideCall(model, rewrite_prompt(asking.text, last), LONGEST, draft)
    steps = call.steps(asks="what this refers to", timing="rewriting", instead=WITHOUT)
    async with aclosing(steps):
        async for status in steps:
            yield status
    if call.text is None:
        return
    rewritten = call.text.strip().partition("\n")[0].strip('"“” ')
    found, known = set(terms(rewritten)), set(terms(f"{last.asked} {last.told}"))
    known_share = len(found & {*known, *terms(asking.text)}) / max(len(found), 1)
    if len(call.text) < LONGEST and found & known and known_share >= 0.6:
        draft.rewritten = rewritten
    else:
        draft.notices.append(
            "The question was searched as you wrote it, as the model's rewrite of it strayed."
        )
