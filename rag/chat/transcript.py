"""An answer or a conversation as one Markdown text, in which no HTML runs and no image is fetched."""

import re
from collections.abc import Callable, Sequence
from io import StringIO

from markdown_it import MarkdownIt

from rag.grounding.marks import CODE
from rag.grounding.tally import LABELS, ONLY_QUOTES, QUOTED, tally, verdict_lines
from rag.library.about.wording import taken_to_mean
from rag.text.markdown import escape
from rag.text.sentences import sentence_spans
from rag.text.words import stems_of
from rag.types import Answer, Checked, Message, Sentence, Source

_ANYWHERE = re.compile(r"\\.|(?P<active><(?=[A-Za-z/!?])|(?<=!)\[)", CODE.flags)
_OUTSIDE_CODE = re.compile(f"{CODE.pattern}|{_ANYWHERE.pattern}", CODE.flags)
_ACTIVE_TOKENS = ("html_block", "html_inline", "image")


def is_active(markdown: str) -> bool:
    blocks = MarkdownIt("commonmark").enable("table").parse(markdown)
    return any(token.type in _ACTIVE_TOKENS for block in blocks for token in (block, *(block.children or ())))


def inert(markdown: str, is_active: Callable[[str], bool] = is_active) -> str:
    """Code stays as it is, if a parser agrees that it is code."""
    spared, escaped = (pattern.sub(_escape, markdown) for pattern in (_OUTSIDE_CODE, _ANYWHERE))
    return spared if spared == escaped or not is_active(spared) else escaped


def closing_fence(markdown: str) -> str:
    """An answer that was cut off inside code would make code of all that follows."""
    unclosed = (code for code in CODE.finditer(f"{markdown}\n") if code.end() > len(markdown))
    # With its indent: at the margin, a fence would end the list that the code is in, and open more code.
    return next((f"\n{markdown[code.start() : code.end(1)]}" for code in unclosed), "")


def _escape(found: re.Match[str]) -> str:
    return f"\\{found[0]}" if found["active"] else found[0]


DOUBTS = {verdict: f" *({LABELS[verdict].lower()})*" for verdict in ("unsupported", "contradicted")}
SEEN = " *(from a picture, not checked against text)*"
RULE = "\n\n---\n\n"
CORRECTED = "\n\n**Correction. The answer is:**\n\n"
SOURCES = "**Sources**"
NEAREST = "Closest passages, not an answer"
BEARING = "Passages that bear on it"
EXCERPT = 420  # characters of such a passage
# Characters. All before a sentence with a tag in its code is parsed again. Past this, the tag is escaped.
MOST_REPARSED = 250_000

# "Nearest passages" is in transcripts that callers kept from earlier releases.
_BLOCK = rf"(?:\*\*(?:Sources|Nearest passages|{NEAREST}|{BEARING})\*\*\n(?:\n- [^\n]+)+|\*[^\n]+\*)"
_FOOTER = re.compile(rf"{_BLOCK}(?:\n\n{_BLOCK})*")


def transcript(answer: Answer) -> str:
    text = body(answer.answer, answer.sentences)
    return text + footer(answer, after=text)


def body(text: str, sentences: Sequence[Sentence], is_active: Callable[[str], bool] = is_active) -> str:
    """Made sentence by sentence, so that an answer's opening gives the opening of the whole.

    Whoever asks again as the answer grows passes `cache(is_active)`, and only what is new is parsed.
    """
    written = StringIO()
    position = reparsed = 0

    def is_active_here(piece: str) -> bool:
        nonlocal reparsed
        reparsed += written.tell()
        return reparsed > MOST_REPARSED or is_active(written.getvalue() + piece)

    for sentence in sentences:
        written.write(inert(text[position : sentence.end], is_active_here) + _doubt(sentence))
        position = sentence.end
    return written.getvalue() + inert(text[position:], is_active_here)


def _doubt(sentence: Sentence) -> str:
    return SEEN if sentence.from_picture else DOUBTS.get(sentence.verdict, "")


def footer(answer: Answer, after: str) -> str:
    blocks = [source_list(answer.sources), _nearest_list(answer)]
    checks, notice = _checks(answer), answer.notice
    if notice and QUOTED in checks:  # which has said that they are quotes
        notice = notice.replace(ONLY_QUOTES, "No language model was used.")
    blocks += emphasised([*checks, taken_to_mean(answer), answer.coverage, notice])
    written = "\n\n".join(filter(None, blocks))
    return closing_fence(after) + RULE + written if after and written else written


def nearest_heading(answer: Answer) -> str | None:
    """Of the passages that are shown in place of an answer. None if there are none."""
    if answer.outcome != "not_found" or not answer.nearest:
        return None
    return BEARING if answer.needs_model else NEAREST


def excerpt(source: Source, answer: Answer) -> str:
    """Of a long passage, the stretch with most of the words that were searched for."""
    text = "\n".join(filter(None, (" ".join(line.split()) for line in source.text.splitlines())))
    if len(text) <= EXCERPT:
        return text
    asked = stems_of(" ".join(answer.trace.queries))

    def fit(start: int) -> tuple[int, int]:  # among equals, the one that opens with them
        whole, opening = (stems_of(text[start : start + size]) for size in (EXCERPT, EXCERPT // 3))
        return len(asked & whole), len(asked & opening)

    start = max((start for start, _ in sentence_spans(text)), key=fit, default=0)
    shown = text[start:]
    if len(shown) > EXCERPT:  # at a space, since half a figure is another figure
        shown = shown[: max(shown.rfind(" ", 0, EXCERPT), EXCERPT - 40)] + " …"
    return "… " * bool(start) + shown


def _nearest_list(answer: Answer) -> str:
    lines = [f"{_where(each)}: “{_one_line(excerpt(each, answer))}”" for each in answer.nearest]
    return "\n- ".join([f"**{heading}**\n", *lines]) if (heading := nearest_heading(answer)) else ""


def emphasised(remarks: Sequence[str | None]) -> list[str]:
    return [f"*{_one_line(remark)}*" for remark in remarks if remark]


def for_clipboard(answer: Answer) -> str:
    """Nothing is escaped, since it is pasted as plain text. Verdicts follow unless all is confirmed."""
    text = _after_each(answer.answer, answer.sentences, lambda each: _doubt(each).replace("*", ""))
    sources = [
        f"[{each.n}] {each.calculation.line if each.calculation else each.place}" for each in answer.sources
    ]
    counted = tally(answer.sentences, answer.answer)
    lines = (
        verdict_lines(answer.sentences, answer.answer) if counted and counted.verdict != "supported" else []
    )
    if heading := nearest_heading(answer):
        sources += [f"{heading}:", *(f"- {each.place}: “{excerpt(each, answer)}”" for each in answer.nearest)]
    return "\n\n".join(filter(None, [text, "\n".join(sources), "\n".join(lines)]))


def as_answer(checked: Checked) -> Answer:
    """A checked text with its citations written in, so that it is copied and exported as an answer is."""
    from rag.grounding.statements import split_answer, with_blank_tags  # slow, and `rag ask` needs none of it

    text, statements = split_answer(with_blank_tags(checked.text))  # without the marks that it came with
    bare, sentences, added = [], [], 0
    for each, statement in zip(checked.sentences, statements, strict=True):
        start, added = statement.start + added, added + len(_marks(each))
        bare.append(each.model_copy(update={"end": statement.end}))
        sentences.append(each.model_copy(update={"start": start, "end": statement.end + added}))
    cited = {n for each in sentences for n in each.citations}
    return Answer(
        answer=_after_each(text, bare, _marks),
        outcome="answered",
        provider="",
        sentences=sentences,
        sources=[source for source in checked.sources if source.n in cited],
        notice=checked.notice,
    )


def _marks(sentence: Sentence) -> str:
    return " " * bool(sentence.citations) + "".join(f"[{n}]" for n in sentence.citations)


def _after_each(text: str, sentences: Sequence[Sentence], added: Callable[[Sentence], str]) -> str:
    ends = [0, *(each.end for each in sentences)]
    pieces = (text[start : each.end] + added(each) for start, each in zip(ends, sentences, strict=False))
    return "".join(pieces) + text[ends[-1] :]


def source_list(sources: Sequence[Source]) -> str:
    lines = [f"[{source.n}] {_where(source)}" for source in sources]
    return "\n- ".join([f"{SOURCES}\n", *lines]) if lines else ""


def bare_answer(text: str) -> str:
    """A transcript that comes back as an earlier turn, without what was added to the answer."""
    text = text.replace("\r\n", "\n").rpartition(CORRECTED)[2].strip()
    answer, rule, rest = text.rpartition(RULE)
    if rule and _FOOTER.fullmatch(rest):
        text = answer
    for doubt in (*DOUBTS.values(), SEEN):
        text = text.replace(doubt, "")
    return text


def _checks(answer: Answer) -> list[str]:
    return [*verdict_lines(answer.sentences, answer.answer), *filter(None, [review_line(answer)])]


def review_line(answer: Answer) -> str | None:
    if not (review := answer.review):
        return None
    result = "passed" if review.passed else "not passed"
    return " ".join([f"Second opinion of {review.model}: {result}.", *review.issues])


def _where(source: Source) -> str:
    if source.calculation:
        return _one_line(source.calculation.line)
    if source.picture:
        return _one_line(f"{source.place}: {source.picture.name}")
    return _one_line(f"{source.place}: {source.section}" if source.section else source.place)


def _one_line(text: str) -> str:
    return escape(" ".join(text.split()))


ENDINGS = {
    "truncated": "The answer was cut off at the model's length limit.",
    "refused": "The model declined to answer.",
    "stopped": "The answer was stopped.",
}


def to_markdown(title: str, messages: Sequence[Message]) -> str:
    parts = [f"# {escape(title)}"]
    for message in messages:
        if message.role == "user":
            parts.append(f"## {escape(' '.join(message.content.split()))}")
            continue
        sentences = message.answer.sentences if message.answer else []
        parts.append(body(message.content, sentences) + closing_fence(message.content))
        parts += [_nearest_list(message.answer)] if message.answer else []
        parts += emphasised(_remarks(message))
        if message.answer and message.answer.steps:
            steps = enumerate(message.answer.steps, start=1)
            parts += ["### Steps", "\n".join(f"{n}. {_one_line(step.summary)}" for n, step in steps)]
        if message.sources:
            parts += ["### Sources", *map(_source, message.sources)]
    return "\n\n".join(part for part in parts if part) + "\n"


def _remarks(message: Message) -> list[str | None]:
    if message.answer is None:
        return []
    answer = message.answer
    ending = message.error.message if message.error else ENDINGS.get(answer.outcome)
    return [ending, *_checks(answer), taken_to_mean(answer), answer.coverage, answer.notice]


def _source(source: Source) -> str:
    place = f"{source.place}, {source.section}" if source.section else source.place
    place = source.section if source.calculation else place
    quote = "\n>\n".join(f"> {escape(line.strip())}" for line in source.text.splitlines() if line.strip())
    return f"**[{source.n}]** {escape(place)}\n\n{quote}"
