"""Holds a statement of a calculation's or a query's result against that, and any other against passages."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial

from rag.grounding.checker import LONGEST_CLAIM
from rag.grounding.claims import claim_in
from rag.grounding.computed import NO_RESULT, ComputedCheck
from rag.grounding.evidence import Judgement
from rag.grounding.sources import SourceTexts
from rag.text.language import is_english
from rag.types import Source


def with_results(
    text: str,
    judge: Callable[[str], Judgement],
    texts: SourceTexts,
    cited: Sequence[int],
    question: str,
    may_use: Callable[[str, Source], bool] = lambda *_: True,
) -> Judgement:
    """`judge` holds a claim against the passages. `may_use` says whether a result can bear on a claim."""
    usual, sources = cache(judge), texts.sources
    computed = [each for each in sources if (each.calculation or each.is_query) and may_use(text, each)]
    if not computed or (claim := claim_in(text)) is None or len(claim) > LONGEST_CLAIM:
        return usual(text)
    marked = [sources[at] for at in cited if sources[at] in computed]
    if is_english(claim) is False:  # its figures may be written another way, too
        if marked and usual(text).verdict == "unsupported":
            return Judgement("unchecked", reason="A result is checked only in English.")
        return replace(usual(text), overlap=0.0) if marked else usual(text)
    if not marked and usual(text).verdict == "supported" and not usual(text).working:
        return usual(text)

    def unshifted(clause: str) -> Judgement:
        return texts.shifted(usual(clause), -1)

    held_against = partial(ComputedCheck, claim, sources=sources, question=question)
    check = held_against(marked)
    found = check.judge(unshifted)
    if not found or found.verdict == "unsupported":  # the mark may be missing, or on another step
        others = [each for each in computed if each not in marked and held_against([each]).is_telling]
        second = held_against([*marked, *others]).judge(unshifted) if others else None
        found = second if second and second.verdict in ("supported", "unchecked") else found

    def is_in_a_passage() -> bool:
        holders = (sources[span.passage] for span in usual(text).evidence)
        return usual(text).verdict == "supported" and not any(each.is_query for each in holders)

    if (not found or NO_RESULT in (found.reason or "")) and is_in_a_passage() and usual(text).working:
        return usual(text)  # it takes a step that the model did not ask the tool for
    if not found and (check.names_result or not is_in_a_passage()):
        found = check.other_figure()
    return texts.shifted(found, 1) if found else usual(text)
