"""Follows a growing answer: checks its finished sentences, and finds those that no token can change."""

import asyncio
import re
from collections.abc import Sequence
from dataclasses import replace

from rag.grounding.citations import DOUBTED, Grounder
from rag.grounding.completion import BARE_LINE
from rag.grounding.layout import plain
from rag.grounding.marks import CODE
from rag.grounding.questions import yes_or_no
from rag.grounding.statements import MOST_AFTER, Statement, split_answer
from rag.types import Sentence

MOST_CUTS = 12  # an ending that needs more is a model repeating itself, and can wait

# Endings that may yet become something other than a statement. Their marks would go to the one before.
_UNDECIDED = re.compile(
    "|".join(
        [
            r"[\[［【][^\]］】\n]{0,200}+\Z",  # a mark
            r"[\[［【]\s*+\w*+\.?\s*+[:#]?[\s\d,;&–-]*+\Z",  # one that runs over a line's end
            r"\[\[\d{1,3}\]\Z",  # half the end of "[[1]]"
            r"(?<=[\]］】)])(?:[,;]|,? (?:and|&))[ \t]*\Z",  # what joins two marks
            r"\((?:(?:see|cf|source|from|per)[^)\n]{0,200}+)?\Z",  # "(see [1])"
            r"(?<=\])\((?:(?!\]\()\S)*\Z",  # a link, which "[1]" was only the text of
            r"</?[a-z]{0,6}\Z",  # a <source> tag
            r"\*{0,3}\b(?:source|reference|citation|document|passage)s?(?::\**)?[ \t]*\Z",  # "Source: [1]"
            r"^[ \t>]*\d{1,3}[.)]?[ \t]*\Z",  # an item's number
            # The model's own list of sources, which is dropped if nothing follows it.
            r"\n[ \t#*_]*(?:source|reference|citation)s?[*_: \t]*+"
            r"(?:\n?[ \t*-]*\[\d{1,3}\][^\n]*+\n*+)*[\s*-]*\Z",
        ]
    ),
    re.IGNORECASE | re.MULTILINE,
)
# A last line that may turn out to be a mere heading, an item's number, or a table's header.
_UNDECIDED_LINE = re.compile(
    r"^[ \t]*+(?:(?:#[^\n]*+|\(?\d{1,3}[.)]?|(?:\*\*|__)[^*_\n]{0,204}+(?:[*_]{1,2}:?)?)\s*+"
    r"|\|[^\n]*(?:\n[ \t|:-]*)?)\Z",
    re.MULTILINE,
)
# Whether a stop ends a sentence depends on the word after it. Scripts without spaces have stops of their own.
_SPACED_LETTER = r"[^\W\u0e00-\u0eff\u3040-\u30ff\u4e00-\u9fff]"
_GROWING_WORD = re.compile(rf"(?<!{_SPACED_LETTER}){_SPACED_LETTER}++\Z")


def final_statements(answer: str, highest: int = 0) -> tuple[str, list[Statement]]:
    """As `split_answer`, up to the last statement whose words and marks are final.

    That is known once the next has surely begun: until then a mark may follow, even lines later.
    """
    text, statements = split_answer(_decided(answer), highest)
    line = _UNDECIDED_LINE.search(text)
    begun = [each for each in statements if not line or each.start < line.start()]
    final = begun[:-1]
    if final and BARE_LINE.fullmatch(plain(text[text.rfind("\n", 0, final[-1].start) + 1 : final[-1].end])):
        final.pop()  # only the whole next line shows whether it is a heading
    # The last may still grow, so it can be no part of what follows another.
    for at in range(max(0, len(final) - MOST_AFTER), len(final)):
        if any(each.block == final[at].block for each in begun[len(final) : at + 1 + MOST_AFTER]):
            final[at] = replace(final[at], after=final[at].after[: len(final) - at - 1], is_waiting=True)
    for at, each in enumerate(final):
        if each.items and each.block == statements[-1].block:  # a list is counted when it is whole
            final[at] = replace(each, items=(), is_waiting=True)
    return text[: final[-1].end] if final else "", final


def settled(grounder: Grounder, statements: Sequence[Statement], unchecked: str | None = None) -> int:
    """How many have their verdict for good. One that has not passed waits for the statements after it."""
    for at, statement in enumerate(statements):
        if statement.is_waiting and not unchecked:
            is_bare = (
                not statement.after and not yes_or_no(statement.claim or " ")[1]
            )  # its reason may belie it
            if is_bare or grounder.sentence(statement).verdict in DOUBTED:
                return at
    return len(statements)


def _decided(answer: str) -> str:
    for _ in range(MOST_CUTS):
        starts = [found.start() for ending in (_UNDECIDED, _GROWING_WORD) if (found := ending.search(answer))]
        if (cut := min([*starts, _open_code(answer)])) == len(answer):
            return answer
        answer = answer[:cut]
    return ""


def _open_code(answer: str) -> int:
    """Where the last line has a backtick that is not closed, or else the end. Code holds no marks."""
    closed = max((code.end() for code in CODE.finditer(answer)), default=0)
    tick = answer.find("`", max(closed, answer.rfind("\n")))
    return len(answer) if tick < 0 else tick


class LiveCheck:
    def __init__(self, grounder: Grounder) -> None:
        self._grounder = grounder
        self._checked = 0
        self._running: asyncio.Task[list[Sentence]] | None = None

    def poll(self, text: str) -> list[Sentence]:
        """The sentences that have been checked since the last call. It never waits."""
        if self._running and not self._running.done():
            return []
        sentences = self._running.result() if self._running else []
        self._running = asyncio.create_task(asyncio.to_thread(self._check_final, text))
        return sentences

    async def finish(self, text: str) -> list[Sentence]:
        sentences = await self._running if self._running else []
        statements = split_answer(text, self._grounder.highest)[1]
        whole = await asyncio.to_thread(lambda: [self._grounder.sentence(each) for each in statements])
        return sentences + whole[self._checked :]

    def _check_final(self, text: str) -> list[Sentence]:
        statements = final_statements(text, self._grounder.highest)[1][self._checked :]
        count = settled(self._grounder, statements)
        self._checked += count
        return [self._grounder.sentence(statement) for statement in statements[:count]]
