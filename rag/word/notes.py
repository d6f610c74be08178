"""What an answer's footnotes and comments say."""

import re
from itertools import takewhile

from rag.chat.markup import CITATION
from rag.chat.transcript import excerpt
from rag.grounding.checker import CHECKER_OFF
from rag.grounding.results import unsourced_in
from rag.grounding.tally import LABELS, marked, why
from rag.types import Answer, Calculation, Evidence, Origin, Sentence, Source
from rag.word.originals import Originals

LONGEST_QUOTE = 1200  # characters
# A quote under a doubted sentence must not pass for its proof.
LEADS = {"unsupported": "Nearest text, which does not confirm this: ", "contradicted": "It says otherwise: "}
_MARK = re.compile(f" ?{CITATION.pattern}")


class Notes:
    def __init__(self, answer: Answer, originals: Originals) -> None:
        self.answer, self._place, self._fate = answer, originals.place, originals.fate
        self.sources = {each.n: each for each in (*answer.nearest, *answer.sources)}

    def footnote(self, n: int, index: int | None = None, quoting: bool = True) -> list[tuple[str, str]]:
        """For the sentence at that index. In pieces, each with the address that it links to, if any."""
        source, sentence = self.sources[n], None if index is None else self.answer.sentences[index]
        if source.calculation:
            said = [self._working(source.calculation)]
        else:
            quotes = self._quotes(source, sentence) if quoting else []
            joint = ", " if source.is_query else ", under "
            said = [ended(joint.join(filter(None, [self._place(source, quotes), source.section])))]
            said += [self._quote(source, quotes, sentence.verdict if sentence else "")] if quoting else []
        if sentence and sentence.verdict == "supported" and not source.calculation:
            is_last = n == (sentence.citations or [n])[-1]
            said += [f"Working: {ended(self._named(each))}" for each in sentence.working if is_last]
        origins: list[Source | Origin] = [source, *source.also_from]
        said += dict.fromkeys(self._fate(each) for each in origins)
        text = " ".join(" ".join(said).split())
        before, address, after = text.partition(source.url) if source.url else (text, "", "")
        return [(before, ""), (address, address), (after, "")]

    def doubted(self) -> list[int]:
        """Not those that are unchecked only because checking was off, which is said once."""
        held, shown = list(self.sources.values()), marked(self.answer.sentences)

        def is_beyond_checking(sentence: Sentence) -> bool:
            cited = (each for each in held if each.n in sentence.citations)
            return sentence.from_picture or any(unsourced_in(each, held) for each in cited)

        return [
            index
            for index, each in enumerate(self.answer.sentences)
            if (index in shown and each.reason != CHECKER_OFF)
            or (each.verdict == "unchecked" and is_beyond_checking(each))
        ]

    def comment(self, index: int) -> list[str]:
        sentence = self.answer.sentences[index]
        lines = [" ".join([f"{LABELS[sentence.verdict]}.", *map(self._named, why(sentence))])]
        for each in sentence.evidence[:1] if sentence.verdict in LEADS else ():
            if (source := self.sources.get(each.n)) and not source.calculation:
                lead = "Nearest text, in" if sentence.verdict == "unsupported" else "See"
                quote = f"{lead} {self._place(source, [each])}: {_quoted(each.text)}"
                lines.append(f"{quote} {self._fate(source)}".rstrip())
        return lines

    def _quotes(self, source: Source, sentence: Sentence | None) -> list[Evidence]:
        """What the sentence rests on there, or else the lines that a calculation took figures from."""
        found = {each.start: each for each in (sentence.evidence if sentence else ()) if each.n == source.n}
        calculations = (each.calculation for each in self.sources.values() if each.calculation and not found)
        for operand in [x for each in calculations for x in each.operands if x.n == source.n]:
            start = source.text.rfind("\n", 0, operand.start) + 1
            line = source.text[start:].partition("\n")[0]
            found[start] = Evidence(n=source.n, start=start, end=start + len(line), text=line)
        return [found[start] for start in sorted(found)]

    def _quote(self, source: Source, quotes: list[Evidence], verdict: str) -> str:
        if source.is_query:
            others = "".join(f" With {each.document}." for each in source.also_from)
            query, result = source.text[: source.result_start], source.text[source.result_start :]
            rows = "\n".join(each.text for each in quotes) or result
            # A long result is the answer's own table.
            shown = f" Result: {'; '.join(rows.splitlines())}" if rows.count("\n") < 4 else ""
            return f"{others} Query: {ended(query.strip())}{ended(shown)}"
        if not quotes and verdict in LEADS:
            return "It was cited, but nothing in it was found to confirm this."
        if not quotes:
            text = excerpt(source, self.answer)
            return f"{'Caption' if source.picture else 'From the passage'}: {_quoted(text)}" if text else ""
        text, end = "", None
        for each in quotes:
            is_next = end is None or not source.text[end : each.start].strip()
            text, end = f"{text}{' ' if is_next else ' … '}{each.text}", each.end
        header = _header(source.text, quotes[0])
        return LEADS.get(verdict, "") + _quoted(text) + (f" (columns: {_quoted(header)})" if header else "")

    def _working(self, calculation: Calculation) -> str:
        """The answer's source numbers mean nothing in Word, so each figure is followed to its place."""
        said = [ended(_MARK.sub("", calculation.line))]
        for operand in calculation.operands:
            if operand.n is not None:
                source = self.sources.get(operand.n)
                place = "calculated" if source and source.calculation else operand.place
                where = ", ".join(filter(None, [place, operand.label, operand.period]))
                said.append(ended(f"{operand.text}: {where}"))
                said += [self._working(source.calculation)] if source and source.calculation else []
        held = (self.sources[each.n] for each in calculation.operands if each.n in self.sources)
        return " ".join(dict.fromkeys([*said, *map(self._fate, held)]))

    def _named(self, text: str) -> str:
        def place(mark: re.Match[str]) -> str:
            held = [self.sources.get(int(n)) for n in mark[1].split(",")]
            places = [("calculated" if each.calculation else each.place) for each in held if each]
            return f"({'; '.join(places)})" if all(held) else mark[0]

        return CITATION.sub(place, text)


def _header(text: str, row: Evidence) -> str:
    """The first line of the table that the quote is a row of, without which its figures say little."""
    above = text[: row.start].splitlines()[::-1] if " | " in row.text else []
    return ["", *takewhile(lambda line: "|" in line, above)][-1]


def ended(text: str) -> str:
    return text if not text or text.endswith((".", "?", "!", "。")) else f"{text}."


def _quoted(text: str) -> str:
    text = " ".join(text.split())
    if len(text) > LONGEST_QUOTE:  # at a space, since half a figure is another figure
        text = text[: max(text.rfind(" ", 0, LONGEST_QUOTE), LONGEST_QUOTE - 40)] + " …"
    return f"“{text}”"
