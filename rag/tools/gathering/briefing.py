"""Makes the prompt for a question, and says how much of the documents it holds."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from rag.grounding.marks import HIGHEST_MARK
from rag.library.documents import to_passage
from rag.models.providers.base import ChatModel
from rag.retrieval.holdings import holdings_of
from rag.retrieval.links import REFERRED_TO
from rag.retrieval.search import Found
from rag.text.wording import count, page_word
from rag.tools.arithmetic import computed_sources
from rag.tools.base import ToolContext
from rag.tools.gathering import Gathered, gather
from rag.tools.gathering.enquiry import Enquiry
from rag.tools.gathering.selection import Piece, as_passages
from rag.tools.prompts import Prompt, as_data, asking, fit_prompt, quote_source, room_for_sources
from rag.types import Passage, Source, Turn
from rag.vendors import VENDORS
from storage.documents import DocumentRecord
from storage.records import once, with_ids

OWN_WORDS = "\nAnswer in a few sentences of your own."  # or a small model copies out its first source
REMARK_TOKENS = 40  # for what can only be said once the sources are chosen
ALL_OF_IT = "The sources are the whole of their documents.\n"
EXCERPTS = "The sources are excerpts: a table may have more rows, so never total or count those shown.\n"


def brief(
    context: ToolContext,
    model: ChatModel,
    question: str,
    history: Sequence[Turn],
    evidence: Enquiry | Found,
    instructions: str,
    preface: str,
    budget: int,
) -> Prompt:
    """From what is gathered, or else from just what a search found. `preface` leads the question."""
    about_of, gathered, best = context.kit.library.about, Gathered([]), list[Passage]()

    def cost(piece: Piece, is_known: bool) -> int:
        source = Source(**dict(to_passage(piece.passage, piece.record)), n=HIGHEST_MARK)
        return model.count_tokens(quote_source(source, about_of(piece.record), is_known))

    if isinstance(evidence, Enquiry):
        room = room_for_sources(
            instructions,
            asking(question, preface + EXCERPTS),
            history,
            budget - REMARK_TOKENS,
            model.count_tokens,
        )
        gathered = gather(evidence, room, cost, is_local=not VENDORS[model.provider].hosted)
        passages, best = as_passages(gathered.pieces), list(evidence.found.passages)
    else:
        passages = _links_early([*evidence.passages, *evidence.further])
    sources = [context.evidence.add(passage) for passage in passages]
    if isinstance(evidence, Enquiry) and not context.researches:  # it cannot calculate for itself
        computed = computed_sources(context, question, history)[::-1]
        sources = [*computed, *(each for each in sources if each not in computed)]
    given = Counter(piece.record.id for piece in gathered.pieces if not piece.is_cut)
    whole = [record for record in with_ids(context.scope, given) if record.passages == given[record.id]]
    ids = {source.document_id for source in sources}
    records = with_ids(context.scope, ids)
    abouts = {record.id: about_of(record) for record in records}

    preface += _copies(records, context.scope)

    if isinstance(evidence, Enquiry) and evidence.is_across:
        preface += f"The sources come from {len(ids)} of {count(len(evidence.records), 'document')}.\n"

    def fitted(remark: str) -> Prompt:
        # Only a capable model can conclude anything from having all of a document.
        is_told = bool(sources) and (remark == EXCERPTS or model.is_capable)
        return fit_prompt(
            instructions,
            asking(question, preface + remark * is_told) + ("" if model.is_capable else OWN_WORDS),
            sources,
            history,
            budget,
            model.count_tokens,
            abouts,
            remark == ALL_OF_IT,
        )

    prompt = fitted(ALL_OF_IT if len(whole) == len(abouts) else EXCERPTS)
    if prompt.sources != sources:
        prompt, whole, gathered = fitted(EXCERPTS), [], replace(gathered, parts=[])
    read = (prompt.sources == sources and len(gathered.pieces)) or len(prompt.sources)
    nearest = [
        source
        for hit in best
        for source in prompt.sources
        if source.document_id == hit.document_id and source.start <= hit.start < source.end
    ]
    coverage = _coverage(context.scope, whole, gathered.parts, read) if sources else None
    return replace(prompt, coverage=coverage, notices=gathered.notices, nearest=nearest)


@once
def _size(scope: Sequence[DocumentRecord]) -> tuple[int, int]:
    total = sum({record.served_id: record.passages for record in scope}.values())
    return total, sum(record.passages > 0 for record in scope)


@once
def _alike(scope: Sequence[DocumentRecord]) -> list[DocumentRecord]:
    """Those whose bytes another has too."""
    counts = Counter(record.served_id for record in scope)
    return [record for record in scope if counts[record.served_id] > 1]


def searched(scope: Sequence[DocumentRecord], read: int) -> str:
    total, readable = _size(scope)
    said = f"Searched {count(total, 'passage')} in {count(readable, 'document')}"
    return f"{said}, and read the best {read}." if 0 < read < total else f"{said}."


def _coverage(
    scope: Sequence[DocumentRecord], whole: Sequence[DocumentRecord], parts: Sequence[str], read: int
) -> str:
    if holdings_of(scope).holders.keys() != {each.served_id for each in whole}:
        return " ".join([searched(scope, read), *(f"Read all of {part}." for part in parts[:3])])
    if whole[1:]:
        return f"Read all of {count(len(whole), 'document')}."
    (record,) = whole
    return (
        f"Read all {record.pages:,} {page_word(record.name)}s of {record.name}."
        if record.pages > 1
        else f"Read all of {record.name}."
    )


def _copies(given: Sequence[DocumentRecord], scope: Sequence[DocumentRecord]) -> str:
    """The same bytes are given once, whatever their names."""
    first = {record.served_id: record for record in given}
    pairs = [
        (each, first[each.served_id])
        for each in _alike(scope)
        if each.served_id in first and each not in given
    ]
    return "".join(
        f"<document>{as_data(f'{a.name} is a copy of {b.name}')}</document>\n" for a, b in pairs[:5]
    )


def _links_early(passages: Sequence[Passage]) -> list[Passage]:
    """In a prompt that cannot hold all, a clause that the best passages depend on beats a weaker hit."""
    return [*passages[:2], *sorted(passages[2:], key=lambda x: not (x.link or "").startswith(REFERRED_TO))]
