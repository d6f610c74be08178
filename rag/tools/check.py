"""Checks any text against the documents in scope."""

from collections.abc import Callable

from rag.grounding.citations import Grounder
from rag.grounding.statements import split_answer
from rag.tools.base import ToolContext
from rag.tools.search import search
from rag.types import Checked, Sentence


def check_text(
    context: ToolContext,
    text: str,
    question: str = "",
    on_sentence: Callable[[Sentence, int, int], None] | None = None,
) -> Checked:
    """`on_sentence` is given each, with how many are done and of how many. It may raise, to stop the work."""
    statements, sentences = split_answer(text)[1], list[Sentence]()
    for statement in statements:
        sources = search(context, f"{statement.claim} {question}".strip(), 8).sources
        sentence = Grounder(context.kit.checker, sources, question).sentence(statement)
        sentence.start, sentence.end = statement.start, statement.end
        sentences.append(sentence)
        if on_sentence:
            on_sentence(sentence, len(sentences), len(statements))
    used = {n for each in sentences for n in (*each.citations, *(x.n for x in each.evidence))}
    return Checked(sentences=sentences, sources=[each for each in context.evidence if each.n in used])
