"""Lays out an answer or a conversation, with its pictures and what has become of its sources."""

import textwrap
from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from typing import NamedTuple

from rag.chat.conversations import Conversations, title_of
from rag.chat.markup import CITATION
from rag.chat.transcript import ENDINGS, excerpt, nearest_heading, review_line
from rag.errors import Conflict, InvalidInput, NotFound
from rag.grounding.checker import CHECKER_OFF
from rag.grounding.tally import Tally, tally
from rag.library.about.wording import taken_to_mean
from rag.library.documents import Library
from rag.library.viewing.viewer import Viewer
from rag.pictures import gallery
from rag.results.chart import chart_of
from rag.results.files import to_file
from rag.text.markdown import unescape
from rag.text.sentences import whole_sentence_spans
from rag.text.wording import page_word
from rag.tools.documents import STILL_BEING_READ
from rag.types import Answer, User
from rag.word.body import Body
from rag.word.notes import Notes, ended
from rag.word.originals import Originals
from rag.word.package import WordFile

LONGEST_HEADING = 200  # characters
UNNAMED = "Questions and answers"
UNFINISHED = "The answer was still being written."


class _Turn(NamedTuple):
    question: str
    answer: Answer | None
    ending: str | None = None  # why it is not whole


class WordExport:
    """Makes one file, for one user."""

    def __init__(self, library: Library, viewer: Viewer, conversations: Conversations, user: User) -> None:
        self._viewer, self._conversations, self._user = viewer, conversations, user
        self._originals = Originals(library, user)

    def conversation(self, conversation_id: str) -> bytes:
        transcript = self._conversations.transcript(self._user, conversation_id)
        live, turns = self._conversations.being_written(conversation_id), []
        for asked, told in zip(transcript.messages[::2], transcript.messages[1::2], strict=True):
            ending = UNFINISHED if told.id in live else told.error.message if told.error else None
            turns.append(_Turn(asked.content, told.answer, ending))
        # It is named after the start of its first question, which need not stand there twice.
        if turns and transcript.title == title_of(turns[0].question):
            return self._write(
                UNNAMED if turns[1:] else turns[0].question, turns, is_conversation=len(turns) > 1
            )
        return self._write(transcript.title, turns, is_conversation=True)

    def stored_answer(self, conversation_id: str, message_id: str) -> bytes:
        question, answer = self._conversations.answer(self._user, conversation_id, message_id)
        if message_id in self._conversations.being_written(conversation_id):
            raise InvalidInput("The answer is still being written.")
        return self.answer(answer, question)

    def answer(self, answer: Answer, title: str) -> bytes:
        return self._write(title, [_Turn(title, answer)], is_conversation=False)

    def _write(self, title: str, turns: Sequence[_Turn], is_conversation: bool) -> bytes:
        file, today = WordFile(title), date.today()
        file.paragraph(_heading(title), "Title")
        file.paragraph(f"{today.day} {today:%B %Y}", "Date")
        tallies = [_tally(each.answer) if each.answer else None for each in turns]
        kinds = list(set(filter(None, tallies)))
        if is_said_once := is_conversation and len(kinds) == 1 and not kinds[0].checked:
            file.paragraph(ended(kinds[0].line), "Remark")
        for (question, answer, ending), counted in zip(turns, tallies, strict=True):
            if is_conversation:
                file.paragraph(_heading(question), "Heading1")
            if _heading(question) != " ".join(question.split()):
                file.paragraph(question.strip(), "Quote")
            if answer is None:
                file.paragraph(ending or "No answer has been saved for this question.", "Remark")
                continue
            self._answer(file, answer, top_heading=1 + is_conversation)
            remarks = [
                ending or ENDINGS.get(answer.outcome),
                counted.line if counted and not is_said_once else None,
            ]
            remarks += [review_line(answer), taken_to_mean(answer), answer.coverage, _lasting(answer.notice)]
            if any(remarks):
                file.paragraph(" ".join(map(ended, filter(None, remarks))), "Remark")
        if early := sum(STILL_BEING_READ in (x.answer.notice or "") for x in turns if x.answer):
            which = (
                f"{early} of these answers {'was' if early == 1 else 'were'}"
                if turns[1:]
                else "This answer was"
            )
            file.paragraph(f"{which} given before every document had been read.", "Remark")
        return file.finish()

    def _answer(self, file: WordFile, answer: Answer, top_heading: int) -> None:
        notes = Notes(answer, self._originals)
        runs = Body(file, notes, top_heading).write()
        for index in notes.doubted():
            if index not in runs:  # such as one in a cell that its table has no column for
                runs[index] = file.paragraph("", "BodyText").write(answer.sentences[index].text or "…")
            file.comment(runs[index][0], runs[index][-1], notes.comment(index))
        if heading := nearest_heading(answer):
            file.paragraph(heading, f"Heading{top_heading}")
            for source in answer.nearest:
                quote = file.paragraph(f"“{excerpt(source, answer)}”", "Quote")
                file.footnote(quote, notes.footnote(source.n, quoting=False))
        cited = {int(n) for mark in CITATION.finditer(answer.answer) for n in mark[1].split(",")}
        for picture in answer.pictures:
            name = picture.name or f"{page_word(picture.document).capitalize()} {picture.page}"
            is_quoted = " ".join(picture.caption.split()) in unescape(answer.answer)
            try:
                file.picture(gallery.draw(self._viewer, self._user, picture), picture.caption or name)
                below = file.paragraph(ended(name if is_quoted else picture.caption), "Caption")
            except (NotFound, Conflict, InvalidInput) as error:
                cause = (
                    "" if self._originals.fate(picture) else f" {error.message}"
                )  # else the footnote says why
                below = file.paragraph(f"{name} cannot be shown.{cause}", "Remark")
            if picture.n not in cited:  # or it has its footnote already
                file.footnote(below, notes.footnote(picture.n or 0, quoting=False))
        if chart := chart_of(answer.table):
            try:
                file.picture(to_file(answer.table, "png"), chart.description)
            except InvalidInput as error:
                file.paragraph(f"The chart is left out. {error.message}", "Remark")


def _tally(answer: Answer) -> Tally | None:
    counted = tally(answer.sentences, answer.answer)
    if counted and counted.checked and any(each.reason == CHECKER_OFF for each in answer.sentences):
        return replace(counted, line=f"{counted.line}. {CHECKER_OFF}")
    return counted


def _lasting(notice: str | None) -> str:
    """Without the sentence that only held when the answer was given."""
    before, passing, after = (notice or "").partition(STILL_BEING_READ)
    if passing:
        before = before[: max((start for start, _ in whole_sentence_spans(before)), default=0)]
    return f"{before.strip()} {after.strip()}".strip()


def _heading(text: str) -> str:
    text = " ".join(text.split())
    return text if len(text) <= LONGEST_HEADING else f"{textwrap.wrap(text[:100], 80)[0]} …"
