"""Has the model help with what to search for. Most questions need none of these calls, and none is vital."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from rag.errors import ProviderError
from rag.models.providers.base import ChatModel, PromptMessage
from rag.retrieval.follow_ups import with_subject
from rag.text.keywords import terms
from rag.text.tokens import cut_to_tokens
from rag.tools.base import Progress, complete
from rag.tools.prompts import LONGEST_TURN_TOKENS, PastTurn, exchanges_of, to_messages
from rag.types import Turn

CONDENSE = (
    "Rewrite the user's last question so that it can be understood alone. Reply with that question only."
)
MULTI_QUERY = "Write three other wordings of the user's question, one on each line, and nothing else."
HYDE = "Write two sentences from a document that would answer the user's question, and nothing else."
MOST_WORDINGS = 3
LONGEST_QUESTION, LONGEST_WORDINGS = 300, 600  # characters

_LIST_MARK = re.compile(r"^\s*(?:[-*•]|\d+[.)])\s*")
_INTO_THE_ANSWER = re.compile(
    r"\bthe (?:former|latter|(?:first|second|third|fourth|last|other)"
    r"(?: ones?\b| of (?:these|those|them)|\W*$))"
    r"|\b(?:point|item|option|number) \d\W*$|\byou (?:just )?(?:mentioned|said|listed|named)\b",
    re.IGNORECASE,
)
_PERSON = re.compile(r"\b(?:he|him|his|she|her)\b", re.IGNORECASE)


@dataclass(frozen=True)
class SearchQueries:
    query: str
    history: Sequence[Turn]  # empty once the query stands alone
    wordings: Sequence[str] = ()  # searched beside it
    notices: Sequence[str] = ()

    def noting(self, notice: str) -> "SearchQueries":
        return replace(self, notices=[*self.notices, notice])


async def write_queries(
    model: ChatModel, progress: Progress, queries: SearchQueries, multi_query: bool, hyde: bool
) -> SearchQueries:
    last = exchanges_of(queries.history[-2:])
    if last and _points_into(queries.query, last[0]):
        queries = await _condensed(model, progress, queries, last[0])
    subject = with_subject(queries.query, queries.history)
    for instructions in [MULTI_QUERY] * multi_query + [HYDE] * hyde:
        await progress.status("searching", f"Asking {model.model} what to search for")
        prompt = [PromptMessage("system", instructions), PromptMessage("user", subject)]
        try:
            with progress.timed("rewording"):
                text = await complete(model, prompt, progress, LONGEST_WORDINGS)
        except ProviderError as error:
            return queries.noting(f"Only your own words were searched. {error.message}")
        lines = (
            _LIST_MARK.sub("", line).strip()
            for line in ([text] if instructions == HYDE else text.splitlines())
        )
        queries = replace(queries, wordings=[*queries.wordings, *list(filter(None, lines))[:MOST_WORDINGS]])
    return queries


def _points_into(question: str, last: PastTurn) -> bool:
    """Whether a follow-up leans on the last answer, so that joining it to the last question will not do."""
    asked_who = last.asked.lower().startswith("who")
    return bool(_INTO_THE_ANSWER.search(question) or (asked_who and _PERSON.search(question)))


async def _condensed(
    model: ChatModel, progress: Progress, queries: SearchQueries, last: PastTurn
) -> SearchQueries:
    """The follow-up spelled out, unless the model fails or its version is absurd."""
    await progress.status("searching", f"Asking {model.model} what this refers to")
    asked = PromptMessage("user", cut_to_tokens(queries.query, LONGEST_TURN_TOKENS))
    prompt = [PromptMessage("system", CONDENSE), *to_messages(last), asked]
    try:
        with progress.timed("rewriting"):
            text = await complete(model, prompt, progress, LONGEST_QUESTION)
    except ProviderError as error:
        return queries.noting(f"The question was searched as you wrote it. {error.message}")
    condensed = text.strip().partition("\n")[0].strip('"“” ')
    found, known = set(terms(condensed)), set(terms(f"{last.asked} {last.told}"))
    known_share = len(found & {*known, *terms(queries.query)}) / max(len(found), 1)
    if len(text) < LONGEST_QUESTION and found & known and known_share >= 0.6:
        return SearchQueries(condensed, (), [queries.query])
    return queries.noting("The question was searched as you wrote it, as the model's rewrite of it strayed.")
