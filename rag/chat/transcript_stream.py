"""An answer's transcript in pieces that are never taken back."""

import logging
from collections.abc import AsyncGenerator
from contextlib import aclosing
from functools import cache

from rag import events
from rag.chat.engine import Chat
from rag.chat.transcript import CORRECTED, RULE, body, emphasised, footer, is_active, source_list
from rag.grounding.tally import LABELS, doubt_line
from rag.types import Question, Sentence, User

log = logging.getLogger(__name__)

Released = str | events.Done | events.Error


async def release(
    chat: Chat, user: User, question: Question, notice: str | None = None
) -> AsyncGenerator[Released, None]:
    """Each sentence once it is checked and its citations are final, then the footer, then the ending.

    `notice` is added to the answer's own.
    """
    sent, sentences = "", list[Sentence]()
    remembering = cache(is_active)
    async with aclosing(chat.stream(user, question, settled=True)) as stream:
        async for event in stream:
            if isinstance(event, events.Settled):
                text = body(event.answer, event.sentences, remembering)
                if text.startswith(sent) and text != sent:
                    yield text[len(sent) :]
                    sent, sentences = text, event.sentences
            elif isinstance(event, events.Done):
                done = event.model_copy(
                    update={"notice": " ".join(filter(None, [event.notice, notice])) or None}
                )
                if rest := _rest(done, sent):
                    yield rest
                yield done
            elif isinstance(event, events.Error):
                known = event.partial.sources if event.partial else []
                cited = {n for each in sentences for n in each.citations}
                # The marks and doubts that went out still need their meaning. No tally: it has no whole.
                blocks = [source_list([source for source in known if source.n in cited])]
                blocks += emphasised([doubt_line(each) for each in sentences if each.verdict in LABELS])
                if ending := "\n\n".join(filter(None, blocks)):
                    yield RULE + ending
                yield event


def _rest(answer: events.Done, sent: str) -> str:
    text = body(answer.answer, answer.sentences)
    ending = footer(answer, after=text)
    if text.startswith(sent):
        return text[len(sent) :] + ending
    log.warning("An answer changed after a part of it had been released, so it was sent again")
    return CORRECTED + text + ending
