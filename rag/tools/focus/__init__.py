"""Narrows a question to the documents that it means. A follow-up stays with them."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePosixPath

from rag.library.about.recognise import RECORDING
from rag.library.documents import with_members
from rag.retrieval.follow_ups import is_impersonal, points_back
from rag.retrieval.glossary import needs_of
from rag.retrieval.ranking import CERTAIN
from rag.retrieval.search import DEFAULT_SIZE
from rag.text.keywords import terms
from rag.tools.base import ToolContext
from rag.tools.focus.entries import Entries, Ids
from rag.tools.focus.naming import Directory, Mention, years_in
from rag.tools.focus.profiles import kind_noun, profile_of, words_of
from rag.types import Message, Turn
from storage.documents import DocumentRecord
from storage.records import by_id, once, selection

LOOKED_BACK = 12  # turns
SAMPLE = 30  # passages with a word
SURE_LOGIT, FAR_BETTER = 5.0, 3.0  # of the cross-encoder
FAR_STRONGER = 0.3
OF_A_WHOLE = ("summary", "outline", "cards")

FISCAL_YEAR = re.compile(r"\b(?:FY ?|fiscal (?:year )?)(?:19|20)?\d\d\b", re.IGNORECASE)
_SEVERAL = re.compile(
    r"\b(?:them|these|those|others|(?:which|any|each|all) of|(?:which|what) \w{1,30}s)\b", re.I
)
_EXCLUDED = re.compile(
    r"\b(?:except(?: for)?|besides|excluding|unlike|outside(?: of)?|(?:apart|aside) from"
    r"|(?:other|rather) than|instead of|(?:(?<=, )|(?<=but ))not)((?: [^\s,?]{1,80}){1,4})",
    re.IGNORECASE,
)
_OTHERS = re.compile(r"\b(?:the others|other ones?|elsewhere|anywhere else|(?:an)?other (\w{1,30}))\b", re.I)
_NAME = re.compile(r"(?<=\w )[A-Z][a-z]{2,30}")


def focused(context: ToolContext, question: str, history: Sequence[Turn] = ()) -> ToolContext:
    """The scope stays as it is if the question names nothing, or if its focus has been decided."""
    if context.focus is not None:
        return context
    context = replace(context, focus=())
    if not context.scope:
        return context
    directory = directory_of(context, context.scope)
    own = directory.mentioned(question)
    if not (own or history):
        return context
    intent = context.kit.intents.of(question)
    is_wide = intent.reach == "across"
    if looks_beyond(directory, question):
        return context
    if is_wide and len(own) == 1 and own[0].is_name and not own[0].is_sure and _SEVERAL.search(question):
        return context  # "Which of them mention Acme?"
    earlier = [] if _names_some(own) else _earlier(directory, history, 2 if is_wide else 1)
    stays = all(any(each.ids <= kind.ids for kind in own) for each in earlier) or not own
    mentioned = earlier if earlier and stays else own
    if mentioned is not own and intent.kind in OF_A_WHOLE and _is_another(directory, intent.subject, earlier):
        return replace(context, is_new_subject=True)
    dated = next(filter(years_in, [question, *_asked(history)]), "")
    ids = Ids().union(*(directory.of_period(each.ids, dated) for each in mentioned))
    if not any(each.is_sure for each in mentioned):
        ids = with_threads(directory, ids)
    scope = with_members(context.scope, ids)
    # A contract tells its parties apart by name, but all of a report is about its company.
    are_reports = ids <= directory.having("kinds", ["report"])
    idle = [word for each in own if are_reports or not each.is_name for word in each.words]
    periods = map(years_in, directory.values_among("period", ids))
    if are_reports and len(asked := years_in(question)) == 1 and asked in periods:
        idle += FISCAL_YEAR.findall(question)
    if len(scope) in (0, len(context.scope)):
        return replace(context, named_as=idle)
    narrowed = replace(
        context, scope=scope, focus=_usable(scope) or scope, ticked=context.scope, named_as=idle
    )
    if mentioned is own and (is_wide or all(each.is_sure for each in own)):
        return narrowed
    if are_reports and mentioned is own and _names_some(own) and needs_of(question).lines:
        return narrowed  # a company's figure is in its own report, which saves two searches
    leans = points_back(question) and not is_impersonal(question, history)
    if not _is_elsewhere(context, narrowed, question, own if mentioned is own else None, leans):
        return narrowed
    return replace(context, is_new_subject=mentioned is not own and not leans)


def directory_of(context: ToolContext, scope: Sequence[DocumentRecord]) -> Directory:
    return Directory(scope, lambda word: context.kit.search.by_word(scope, word, SAMPLE))


def without_names(context: ToolContext, question: str) -> str:
    """Within the documents that they name, those words would only find the title page."""
    rest = question
    for word in context.named_as:
        stand_in = "the document" if "." in word or "_" in word else " "
        rest = re.sub(rf"(?<!\w){re.escape(word)}(?!\w)", stand_in, rest)
    return " ".join(rest.split()) if context.named_as and terms(rest) else question


def kinds_of(context: ToolContext, record: DocumentRecord) -> frozenset[str]:
    return profile_of(record.name, context.kit.library.about(record)).kinds


def has_kind(scope: Sequence[DocumentRecord], kind: str) -> bool:
    return bool(kind and Entries(scope).having("kinds", [kind]))


_usable = selection(lambda record: record.passages or record.status != "failed")


def _asked(history: Sequence[Turn]) -> list[str]:
    """The latest first, back to an answer that was not narrowed."""
    asked = []
    for turn in reversed(history[-LOOKED_BACK:]):
        answer = turn.answer if isinstance(turn, Message) else None
        if answer and not answer.focus and answer.route not in ("chat", "rework", "catalog"):
            break
        asked += [turn.content] if turn.role == "user" else []
    return asked


def _names_some(mentioned: Sequence[Mention]) -> bool:
    """As "the contract" alone does not."""
    return any(each.words or each.is_sure for each in mentioned)


def _is_another(directory: Directory, subject: str, earlier: Sequence[Mention]) -> bool:
    """Whether only other files than the earlier ones have this name, as in "Summarise the handout"."""
    wanted = set(terms(subject))
    if not wanted:
        return False
    named = {key for key, own in _file_terms(directory.scope).items() if wanted.issubset(own)}
    return bool(named) and all(named.isdisjoint(each.ids) for each in earlier)


@once
def _file_terms(scope: Sequence[DocumentRecord]) -> dict[str, tuple[str, ...]]:
    return {x.id: tuple(terms(" ".join(words_of(PurePosixPath(x.name).stem)))) for x in scope}


def looks_beyond(directory: Directory, question: str) -> bool:
    """A document that is named in order to be left out must not become the only one."""
    excluded = (directory.mentioned(found[1]) for found in _EXCLUDED.finditer(question))
    others = (found[1] for found in _OTHERS.finditer(question))
    return any(excluded) or any(not noun or kind_noun(noun.lower()) for noun in others)


def _earlier(directory: Directory, history: Sequence[Turn], least: int) -> list[Mention]:
    """What the latest questions named, back to where they have at `least` so many mentions."""
    named: list[Mention] = []
    vague: list[Mention] = []
    for question in _asked(history):
        mentioned = directory.mentioned(question)
        named += mentioned if _names_some(mentioned) else []
        vague = vague or mentioned
        if len({each.ids for each in named}) >= least:
            return named
    return [each for each in named if len(each.ids) > 1 and not each.is_name] if named else vague


def with_threads(directory: Directory, ids: Ids) -> Ids:
    """A later mail may change what an earlier one said."""
    threads = {directory.entries[key].about.thread for key in ids}
    return ids | directory.having("thread", [each for each in threads if each is not None])


def _is_elsewhere(
    wide: ToolContext, narrow: ToolContext, question: str, own: Sequence[Mention] | None, leans: bool
) -> bool:
    """Whether another document answers far better. `own` is None if an earlier question narrowed it."""
    search = wide.kit.search
    inside = search.within(narrow.scope, question, DEFAULT_SIZE)
    if (inside.best_logit or 0) >= SURE_LOGIT:
        return False
    anywhere = search.within(wide.scope, question, DEFAULT_SIZE)
    lead = anywhere.strength - inside.strength
    if not (anywhere.passages and (anywhere.relevant or lead >= FAR_STRONGER / 2)):
        return False
    best = anywhere.passages[0]
    record = by_id(wide.scope)[best.document_id]
    if record.id in by_id(narrow.scope):
        return False
    names = [re.split("['’]", each.words[0])[0] for each in own or () if each.words]
    has_name = any(name.casefold() in best.text.casefold() for name in names or _NAME.findall(question))
    # One company's figure must not be given for another's, however well it fits.
    is_alike = any(has_kind(narrow.scope, kind) for kind in kinds_of(wide, record) - {RECORDING})
    if not has_name and (is_alike or not all(map(str.islower, names))):
        return False
    if own is None and leans:
        return anywhere.strength >= CERTAIN and not inside.relevant
    gain = (anywhere.best_logit or 0) - (inside.best_logit or 0)
    return not inside.relevant or gain >= FAR_BETTER or lead >= FAR_STRONGER
