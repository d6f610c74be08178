"""Tells which statements a model has read from a picture. Text can neither confirm nor fault those."""

import re
from collections.abc import Sequence

from rag.grounding.evidence import Judgement
from rag.types import Source


def pictures_behind(sources: Sequence[Source], cited: Sequence[int], judgement: Judgement) -> list[int]:
    """Their places in `sources`. Empty for a statement that the text must answer for."""
    seen = [at for at, source in enumerate(sources) if source.picture and source.picture.seen]
    if not seen or judgement.verdict == "no_claim":
        return []
    if own := [at for at in seen if at in cited]:
        return own
    if judgement.verdict == "supported":
        return [at for at in seen if any(span.passage == at for span in judgement.evidence)]
    # A model may leave its mark out, or give that of the text around the picture.
    return [at for at in seen if not cited or any(_goes_with(sources[x], sources[at]) for x in cited)]


def _goes_with(source: Source, seen: Source) -> bool:
    if source.calculation:  # of figures that it has read there
        return bool(source.calculation.unsourced)
    name = re.escape(seen.picture.name if seen.picture else "")
    is_near = seen.pages[0] in source.pages or re.search(rf"{name}(?!\.?\d)", source.text)
    return source.document_id == seen.document_id and bool(is_near)
