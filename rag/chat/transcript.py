"""An answer as one Markdown text with its doubts, sources and remarks, for programs that show no more."""

import re
from collections.abc import Sequence

from rag.grounding.marks import CODE
from rag.grounding.tally import LABELS, marked, tally
from rag.markdown import escape
from rag.types import Answer, Sentence, Source

DOUBTS = {verdict: f" *({LABELS[verdict].lower()})*" for verdict in ("unsupported", "contradicted")}
RULE = "\n\n---\n\n"
SOURCES, NEAREST = "**Sources**", "**Nearest passages**"

_BLOCK = rf"(?:(?:{re.escape(SOURCES)}|{re.escape(NEAREST)})\n(?:\n- [^\n]+)+|\*[^\n]+\*)"
_FOOTER = re.compile(rf"{_BLOCK}(?:\n\n{_BLOCK})*")
# The program that shows it must not run a model's HTML or fetch its images.
_ACTIVE = re.compile(rf"{CODE.pattern}|\\.|(?P<active><(?=[A-Za-z/!?])|(?<=!)\[)", CODE.flags)


def transcript(answer: Answer) -> str:
    text = body(answer.answer, answer.sentences)
    return text + footer(answer, after=text)


def body(text: str, sentences: Sequence[Sentence]) -> str:
    """Made sentence by sentence, so that an answer's opening gives the opening of the whole."""
    pieces, position = [], 0
    for sentence in sentences:
        pieces += [_inert(text[position : sentence.end]), DOUBTS.get(sentence.verdict, "")]
        position = sentence.end
    return "".join(pieces) + _inert(text[position:])


def footer(answer: Answer, after: str) -> str:
    blocks = [source_list(answer.sources)]
    if answer.outcome == "not_found" and answer.nearest:
        blocks.append("\n- ".join([f"{NEAREST}\n", *map(_where, answer.nearest)]))
    remarks = [*_checks(answer), answer.coverage, answer.notice]
    blocks += [f"*{_one_line(remark)}*" for remark in remarks if remark]
    written = "\n\n".join(filter(None, blocks))
    return _closing_fence(after) + RULE + written if after and written else written


def source_list(sources: Sequence[Source]) -> str:
    lines = [f"[{source.n}] {_where(source)}" for source in sources]
    return "\n- ".join([f"{SOURCES}\n", *lines]) if lines else ""


def bare_answer(text: str) -> str:
    """A transcript that comes back as an earlier turn, without what was added to the answer."""
    text = text.replace("\r\n", "\n").strip()
    answer, rule, rest = text.rpartition(RULE)
    if rule and _FOOTER.fullmatch(rest):
        text = answer
    for doubt in DOUBTS.values():
        text = text.replace(doubt, "")
    return text


def _checks(answer: Answer) -> list[str]:
    counted = tally(answer.sentences)
    lines = [counted.line] if counted and answer.outcome != "not_found" else []
    flagged = (answer.sentences[index] for index in sorted(marked(answer.sentences)))
    lines += [f"{LABELS[each.verdict]}: “{each.text}” {each.reason or ''}" for each in flagged]
    if review := answer.review:
        result = "passed" if review.passed else "not passed"
        lines.append(" ".join([f"Second opinion of {review.model}: {result}.", *review.issues]))
    return lines


def _closing_fence(text: str) -> str:
    """An answer that was cut off inside code would make code of all that follows."""
    fence = next((code[1] for code in CODE.finditer(f"{text}\n") if code.end() > len(text)), None)
    return f"\n{fence}" if fence else ""


def _inert(markdown: str) -> str:
    return _ACTIVE.sub(lambda found: f"\\{found[0]}" if found["active"] else found[0], markdown)


def _where(source: Source) -> str:
    return _one_line(f"{source.place}: {source.section}" if source.section else source.place)


def _one_line(text: str) -> str:
    return escape(" ".join(text.split()))
