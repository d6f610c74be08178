"""Answers a question about pictures: it shows them, and has a model look at them if it can."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from functools import partial

from rag.errors import InvalidInput
from rag.grounding.citations import Grounded
from rag.pictures.asked import Asked, Meant
from rag.pictures.looking import Look, look, most_looks, sees
from rag.pictures.types import REDRAWN, WHOLE
from rag.reading.tables.rows import has_cells
from rag.retrieval.intents import REWORK, Intent
from rag.text.markdown import escape
from rag.tools.base import ToolContext, ToolResult, reply
from rag.tools.quotes.layout import as_answer
from rag.tools.quotes.quote import Quote
from rag.types import Sentence, Source, Turn

OFFERED_CAPTION = 120  # characters
WHICH = "Several documents have such a picture. Which do you mean? Name it, or tick it."
WHERE_FOUND = "Pictures are found in PDFs, scans, and PPTX and ODP slides."
NO_MODEL = "No language model has looked at the picture. Only the text was read."
NEEDS_EYES = "I cannot read this from the picture. That takes a language model that can see images."
BLIND = "{} takes no images, so it could not see the picture, and answered from the text alone."
NO_ROOM = "{} could not see {}: its budget has no room for it. Allow a longer wait."
IS_REDRAWN = "A slide's chart is redrawn from its data, so its form and colours may differ."
WHOLE_PAGE = "The edges of the picture could not be found, so its whole page is shown."

Search = Callable[[Sequence[Look]], Awaitable[ToolResult]]


def step_for(
    context: ToolContext, question: str, history: Sequence[Turn], intent: Intent, search: Search
) -> Callable[[], Awaitable[ToolResult]] | None:
    may_lean = (
        bool(context.model)
        and intent.kind not in (*REWORK, "summary", "outline")
        and intent.reach != "across"
    )
    with context.progress.timed("retrieval"):
        meant = Asked(context, question, history).meant(may_lean)
    return partial(_answer, context, meant, search) if meant else None


async def _answer(context: ToolContext, meant: Meant, search: Search) -> ToolResult:
    absent = [f"I found no {' or '.join(meant.missing)}."] if meant.missing else []
    if meant.rivals:
        return _ask_which(context, meant.rivals)
    if not meant.sources:
        return replace(reply(escape(absent[0]), "not_found"), notices=[*meant.problems, WHERE_FOUND])
    regions = [each.picture.region for each in meant.sources if each.picture]
    notices = [*absent, *meant.problems]
    notices += [IS_REDRAWN] if any(each.startswith(REDRAWN) for each in regions) else []
    notices += [WHOLE_PAGE] if WHOLE in regions else []
    if meant.is_to_show or (meant.is_bare and not context.model):
        sources = [context.evidence.add(each) for each in meant.sources]
        return ToolResult(sources, _captions(sources, context.verify), notices=notices)
    looks, unseen = await asyncio.to_thread(_looks, context, meant.sources)
    result = await search(looks)
    pictures = [context.evidence.add(each) for each in meant.sources]
    if not context.model and _quotes_labels(result, pictures):
        result = reply(NEEDS_EYES, "not_found")
    return replace(result, pictures=pictures, notices=[*unseen, *notices, *result.notices])


def _quotes_labels(result: ToolResult, pictures: Sequence[Source]) -> bool:
    """A chart's labels are read as the rows of a table, in which they mean nothing."""
    pages = {(each.document_id, *each.pages) for each in pictures}
    beside = {x.n for x in result.sources if any((x.document_id, page) in pages for page in x.pages)}
    return any(x.n in beside and has_cells(x.text) for each in result.answer.sentences for x in each.evidence)


def _looks(context: ToolContext, sources: Sequence[Source]) -> tuple[list[Look], list[str]]:
    """With the reasons why the model does not see them all."""
    if not (model := context.model):
        return [], [NO_MODEL]
    if not sees(model):
        return [], [BLIND.format(model.model)]
    looks, reasons, most = list[Look](), [], most_looks(model, model.limits.prompt_tokens)
    for source in sources:
        name = source.picture.name if source.picture else ""
        try:
            if len(looks) < most:
                looks.append(look(context, source))
            else:
                reasons.append(NO_ROOM.format(model.model, name))
        except InvalidInput as error:
            reasons.append(f"{model.model} could not see {name}. {error.message}")
    return looks, list(dict.fromkeys(reasons))


def _captions(sources: Sequence[Source], verify: bool) -> Grounded:
    """Each caption as a quote. A picture without one is only named."""
    text, sentences = "", []
    for source in sources:
        if source.text:
            part = as_answer([Quote(source, 0, len(source.text))], verify, named=False)
        else:
            name = source.picture.name if source.picture else ""
            said = f"{name} [{source.n}]"
            part = Grounded(
                said, [Sentence(text=name, citations=[source.n], verdict="no_claim", end=len(said))]
            )
        sentences += [
            x.model_copy(update={"start": len(text), "end": len(text) + x.end}) for x in part.sentences
        ]
        text += f"{part.text}\n\n"
    return Grounded(text.rstrip(), sentences)


def _ask_which(context: ToolContext, rivals: Sequence[Source]) -> ToolResult:
    """The captions are cited, so that they go when their documents do."""
    text, sources, sentences = f"{WHICH}\n", [], []
    for rival in rivals:
        sources.append(source := context.evidence.add(rival.model_copy(update={"picture": None})))
        caption = source.text[:OFFERED_CAPTION] + "…" * (len(source.text) > OFFERED_CAPTION)
        said, start = ": ".join(filter(None, [source.place, caption])), len(text) + 3
        text += f"\n- {escape(said)} [{source.n}]"
        sentences.append(
            Sentence(text=said, citations=[source.n], verdict="no_claim", start=start, end=len(text))
        )
    return ToolResult(sources, Grounded(text, sentences))
