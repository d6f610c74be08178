"""Sets quotes and a model's notes out as an answer, with numbered sources."""

from dataclasses import replace

from rag.grounding.citations import Grounded, Grounder
from rag.grounding.statements import Statement
from rag.text.markdown import escape
from rag.tools import quotes
from rag.tools.base import ToolContext
from rag.tools.citing import Citing
from rag.tools.summaries.condensing import Note
from rag.types import Sentence, Source


class SummaryWriter:
    def __init__(self, context: ToolContext) -> None:
        self._context = context
        self._citing = Citing(context)
        self._text = ""
        self._sentences: list[Sentence] = []

    def quoted(self, quote: quotes.Quote) -> Sentence:
        first = replace(quote, source=quote.source.model_copy(update={"n": 1}))
        sentence = quotes.as_answer([first], self._context.verify).sentences[0]
        return self._citing.numbered(sentence, [quote.source], self._context.evidence)

    def checked(self, note: Note) -> Sentence:
        """Against the document's own words, never against the notes that it was written from."""
        near = [Source(**dict(each), n=n) for n, each in enumerate(note.passages, start=1)]
        statement = Statement(
            0, 0, note.text, tuple(each.n for each in near) if note.traced else (), note.text
        )
        sentence = Grounder(self._context.kit.checker, near).sentence(statement, self._context.unchecked)
        return self._citing.numbered(sentence, near, self._context.evidence)

    @property
    def grounded(self) -> Grounded:
        return Grounded(self._text.rstrip(), self._sentences)

    def heading(self, title: str) -> None:
        self.paragraph()
        self._text += f"#### {escape(' '.join(title.split()))}\n\n" if title else ""

    def paragraph(self, text: str = "") -> None:
        self._text = f"{self._text.rstrip()}\n\n{escape(text)}".lstrip()

    def item(self, sentence: Sentence, depth: int = 0, remark: str = "") -> None:
        self._text += "  " * depth + "- "
        self.sentence(sentence, remark, "\n")

    def sentence(self, sentence: Sentence, remark: str = "", then: str = " ") -> None:
        start, marks = len(self._text), "".join(f"[{n}]" for n in sentence.citations)
        self._text += " ".join(filter(None, [escape(sentence.text), remark, marks]))
        self._sentences.append(sentence.model_copy(update={"start": start, "end": len(self._text)}))
        self._text += then
