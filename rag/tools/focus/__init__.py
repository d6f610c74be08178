"""Narrows a question to the documents that it means. A follow-up stays with them."""

import re
from collections.abc import Sequence
from dataclasses import replace

from rag.library.documents import holders
from rag.retrieval.follow_ups import may_stand_alone
from rag.retrieval.ranking import Parts
from rag.retrieval.search import DEFAULT_SIZE
from rag.text.keywords import terms
from rag.tools.base import ToolContext
from rag.tools.focus.naming import Directory, Ids, Mention, years_in
from rag.tools.focus.profiles import profile_of
from rag.types import Message, Passage, Turn
from storage.documents import DocumentRecord

LOOKED_BACK = 12  # turns
SAMPLE = 30  # passages with a word
SURE_LOGIT, FAR_BETTER = 5.0, 3.0  # of the cross-encoder

FISCAL_YEAR = re.compile(r"\b(?:FY ?|fiscal (?:year )?)(?:19|20)?\d\d\b", re.IGNORECASE)
_SEVERAL = re.compile(
    r"\b(?:them|these|those|others|(?:which|any|each|all) of|(?:which|what) \w{1,30}s)\b", re.I
)
_BY_WORD = Parts(dense=False, naming=False, headings=False, rerank=False, tidy=False)


def focused(context: ToolContext, question: str, history: Sequence[Turn] = ()) -> ToolContext:
    """The scope stays as it is if the question names nothing, or if its focus has been decided."""
    if context.focus is not None:
        return context
    context = replace(context, focus=())
    if not context.scope:
        return context
    library, search = context.kit.library, context.kit.search

    def containing(word: str) -> Sequence[Passage]:
        return search.within(context.scope, word, SAMPLE, parts=_BY_WORD, mode="hybrid").passages

    directory = Directory([(each, library.about(each)) for each in context.scope], containing)
    own = directory.mentioned(question)
    is_wide = context.kit.intents.of(question).reach == "across"
    if is_wide and len(own) == 1 and own[0].is_name and not own[0].is_sure and _SEVERAL.search(question):
        return context  # "Which of them mention Acme?"
    earlier = [] if any(each.words or each.is_sure for each in own) else _earlier(directory, history)
    stays = all(any(each.ids <= kind.ids for kind in own) for each in earlier) or not own
    if is_wide and len({key for each in earlier for key in each.ids}) < 2:
        stays = False
    mentioned = earlier if earlier and stays else own
    dated = next(filter(years_in, [question, *_asked(history)]), "")
    ids = frozenset(key for each in mentioned for key in directory.of_period(each.ids, dated))
    if not any(each.is_sure for each in mentioned):
        ids = _with_threads(directory, ids)
    within = holders(context.scope)
    scope = [each for each in context.scope if not ids.isdisjoint((each.id, *within.get(each.id, ())))]
    # A contract tells its parties apart by name, but all of a report is about its company.
    are_reports = all("report" in directory.entries[key].profile.kinds for key in ids)
    idle = [word for each in own if are_reports or not each.is_name for word in each.words]
    periods = [years_in(directory.entries[key].about.period or "") for key in ids]
    if are_reports and len(asked := years_in(question)) == 1 and asked in periods:
        idle += FISCAL_YEAR.findall(question)
    if len(scope) in (0, len(context.scope)):
        return replace(context, named_as=idle)
    narrowed = replace(context, scope=scope, focus=scope, ticked=context.scope, named_as=idle)
    if mentioned is own:
        is_settled = all(each.is_sure for each in own) or is_wide
    else:
        is_settled = not may_stand_alone(question)
    if is_settled or not _is_elsewhere(context, narrowed, question, history, own):
        return narrowed
    return context


def without_names(context: ToolContext, question: str) -> str:
    """Within the documents that they name, those words would only find the title page."""
    rest = question
    for word in context.named_as:
        rest = re.sub(rf"(?<!\w){re.escape(word)}(?!\w)", " ", rest)
    return " ".join(rest.split()) if context.named_as and terms(rest) else question


def kinds_of(context: ToolContext, record: DocumentRecord) -> frozenset[str]:
    return profile_of(record.name, context.kit.library.about(record)).kinds


def _asked(history: Sequence[Turn]) -> list[str]:
    """The latest first, back to an answer that was not narrowed."""
    asked = []
    for turn in reversed(history[-LOOKED_BACK:]):
        answer = turn.answer if isinstance(turn, Message) else None
        if answer and not answer.focus and answer.route not in ("chat", "rework", "catalog"):
            break
        asked += [turn.content] if turn.role == "user" else []
    return asked


def _earlier(directory: Directory, history: Sequence[Turn]) -> list[Mention]:
    """What the last question that named something did. "The contract" alone names nothing new."""
    vague: list[Mention] = []
    for question in _asked(history):
        mentioned = directory.mentioned(question)
        if any(each.words or each.is_sure for each in mentioned):
            return mentioned
        vague = vague or mentioned
    return vague


def _with_threads(directory: Directory, ids: Ids) -> Ids:
    """A later mail may change what an earlier one said."""
    threads = {directory.entries[key].about.thread for key in ids} - {None}
    return ids | {key for key, entry in directory.entries.items() if entry.about.thread in threads}


def _is_elsewhere(
    wide: ToolContext, narrow: ToolContext, question: str, history: Sequence[Turn], own: Sequence[Mention]
) -> bool:
    """Whether another document answers far better. It must have the name, or else it is about another."""
    search = wide.kit.search
    inside = search.within(narrow.scope, question, DEFAULT_SIZE, history)
    if (inside.best_logit or 0) >= SURE_LOGIT:
        return False
    anywhere = search.within(wide.scope, question, DEFAULT_SIZE, history)
    if not (anywhere.relevant and anywhere.passages):
        return False
    best = anywhere.passages[0]
    if any(each.id == best.document_id for each in narrow.scope):
        return False
    names = [re.split("['’]", each.words[0])[0].casefold() for each in own if each.words]
    if names and not any(name in best.text.casefold() for name in names):
        return False
    if inside.best_logit is None or anywhere.best_logit is None:
        return anywhere.strength > inside.strength
    return not inside.relevant or anywhere.best_logit - inside.best_logit >= FAR_BETTER
