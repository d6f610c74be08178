"""Sets sentences out as an answer, with numbered sources."""

from dataclasses import replace

from rag.grounding.checker import Checker
from rag.grounding.citations import NOT_ASKED, Grounded, Grounder
from rag.grounding.statements import Statement
from rag.text.markdown import escape
from rag.tools import quotes
from rag.tools.summaries.condensing import Note
from rag.types import Passage, Sentence, Source


class Citing:
    """For one answer: a passage keeps its number from the first quotes to the finished summary."""

    def __init__(self, checker: Checker, verify: bool) -> None:
        self._checker = checker
        self._verify = verify
        self._sources: dict[tuple[str, int], Source] = {}

    @property
    def sources(self) -> list[Source]:
        return list(self._sources.values())

    def quoted(self, quote: quotes.Quote) -> Sentence:
        numbered = replace(quote, source=self._source(quote.source))
        return quotes.as_answer([numbered], self._verify).sentences[0]

    def checked(self, note: Note) -> Sentence:
        """Against the document's own words, never against the notes that it was written from."""
        near = [Source(**dict(each), n=n) for n, each in enumerate(note.passages, start=1)]
        statement = Statement(0, 0, note.text, tuple(each.n for each in near) if note.traced else ())
        sentence = Grounder(self._checker, near).sentence(statement, None if self._verify else NOT_ASKED)
        sentence.citations = sorted(self._source(near[n - 1]).n for n in sentence.citations)
        for evidence in sentence.evidence:
            evidence.n = self._source(near[evidence.n - 1]).n
        return sentence

    def _source(self, passage: Passage) -> Source:
        numbered = Source(**dict(passage) | {"n": len(self._sources) + 1})
        return self._sources.setdefault((passage.id, passage.start), numbered)


class Page:
    def __init__(self) -> None:
        self._text = ""
        self._sentences: list[Sentence] = []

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
