"""Finds the words of a request that stand for several documents, and the documents that they mean."""

import re
from contextlib import suppress

from rag.retrieval.glossary import needs_of
from rag.text.units import CARDINALS, any_of
from rag.text.words import FUNCTION_WORDS
from rag.tools.base import ToolContext
from rag.tools.focus.contracts import possible_contracts
from rag.tools.focus.entries import Entries
from rag.tools.focus.profiles import KIND_OF, SPECIFIC, kind_noun, words_of
from rag.tools.quotes.clauses import topics_in
from rag.tools.summaries.subjects import Subjects, Unclear
from storage.documents import DocumentRecord
from storage.records import readable, with_ids

# "Which of the", "do any", "for each of the eight". A noun for the documents may follow.
SEVERAL = re.compile(
    r"\b(?:(?P<verb>do|does|did|are|is|were|have|has|can) |(?P<at>in|on|for|of|under|from|across|among|to) )?"
    r"(?P<word>which|what|any|how many|each|every|all|both|(?P<they>they|these|those)(?: all| each)?"
    r"|(?P<the>the|my|our))"
    r"(?P<one> ones?)?(?P<of> of)?(?: (?P<which>the|these|those|them|my|our))?"
    rf"(?P<count> (?:{any_of(CARDINALS)}|\d{{1,4}}))?\b",
    re.IGNORECASE,
)
_SORTS = (
    "lease tenancy sublease rental letting mietvertrag pachtvertrag bail arrendamiento locazione",
    "nda disclosure nondisclosure confidentiality secrecy geheimhaltungsvereinbarung",
    "licence license licensing eula lizenzvertrag licencia",
    "msa master",
    "amendment addendum variation nachtrag avenant",
    "distributorship distributor distribution",
)
_SAME_SORT = {word: each.split() for each in _SORTS for word in each.split()}
_SEVERAL_POINTS = re.compile(r"[,;?]| and ")
_NEXT_WORDS = re.compile(r" ([\w-]{1,30})(?: ([\w-]{1,30}))?")


def meant_by(
    context: ToolContext, found: re.Match[str], is_across: bool, is_a_command: bool
) -> tuple[list[DocumentRecord], int] | None:
    """For a match of `SEVERAL`: the documents, and where the words end. None if they mean something else."""
    said, following = found.string, _NEXT_WORDS.match(found.string, found.end())
    is_each, is_on_a_topic = found["word"].lower() in ("each", "every"), bool(topics_in(said))
    for place, word in enumerate(following.groups("") if following else (), 1):
        noun = "report" if word.lower() == "company" and is_each else kind_noun(word.lower())
        if not (following and noun) or (place == 2 and following[1].lower() in FUNCTION_WORDS):
            continue
        is_plural = noun != word.lower()
        if found["the"]:
            is_meant = is_plural and (is_a_command or (is_across and found["verb"] and not found.start()))
        else:
            is_meant = is_across or is_each or (is_plural and (found["of"] or is_on_a_topic))
        if not is_meant or noun in ("slide", "sheet"):  # which are parts of a document too
            return None
        if place == 2:
            return called(context, f"the {following[1]} {noun}s"), following.end(place)
        if noun == "lecture":  # which may be recorded, written or slides
            return called(context, "the lectures"), following.end(place)
        return _of_sort(context, of_kind(context, KIND_OF[noun]), f"{found[0]} {noun}"), following.end(place)
    if found["they"]:
        is_meant = found["verb"] and is_across and is_on_a_topic
    elif found["which"] in ("them", "these", "those") or (found["count"] if found["which"] else found["one"]):
        is_meant = is_across or (is_on_a_topic and (is_each or found["of"] or found["one"]))
    elif found["word"].lower() == "each" and found.end() == len(said):
        # In "the products and the price of each" it stands for something that was named before.
        is_meant = is_on_a_topic = kind_with(said) == "contract" and not _SEVERAL_POINTS.search(said)
    else:
        is_bare = found[0].lower() == "which" and is_said_of_rows(said[found.end() :])
        is_meant = is_bare and is_on_a_topic and (is_across or not found.start())
    if not is_meant:
        return None
    return (is_on_a_topic and of_kind(context, "contract")) or of_kind(context, ""), found.end()


def is_said_of_rows(words: str) -> bool:
    """After "which": true of "are exclusive" and "renew", and not of "law applies"."""
    said = words.lower().split() or [""]
    if re.fullmatch(r"(?:are|were|have|has|do|does|can|ca|is|was)(?:n['’]?t|not)?", said[0]):
        return not re.match(r" ?(?:is|are|was|were) the \w+ (?:\w+ )?(?:of|in|for)\b", words)
    is_a_noun = re.search(
        r"(?:law|court|clause|section|state|notice|term|al|ion|nce|t[yi]e?|ment)s?$", said[0]
    )
    return not is_a_noun and FUNCTION_WORDS.isdisjoint(said[1:2]) and bool(topics_in(" ".join(said[:2])))


def of_kind(context: ToolContext, kind: str) -> list[DocumentRecord]:
    """A contract or a report may not have been recognised, so those of no known kind come along."""
    scope = readable(context.scope)
    if not kind:
        return list(scope)
    entries = Entries(scope)
    ids, unknown = entries.having("kinds", [kind]), entries.having("kinds", [""])
    if kind == "contract":
        return with_ids(
            scope, ids | possible_contracts(context.kit.library, context.user, with_ids(scope, unknown)).ids
        )
    takes_unknown = ids and kind not in ("email", "slides", "spreadsheet")
    return with_ids(scope, ids | unknown if takes_unknown else ids)


def called(context: ToolContext, words: str) -> list[DocumentRecord]:
    with suppress(Unclear):
        subjects = Subjects(context.kit.library, context.user, context.scope, (), context.named_as)
        return _of_sort(context, [each for each in subjects.documents(words) or () if each.passages], words)
    return []


def _of_sort(context: ToolContext, documents: list[DocumentRecord], words: str) -> list[DocumentRecord]:
    """Of contracts, "the leases" are those whose title or name says so, or whose title says nothing."""
    parts = [words_of(each) for each in re.split(r",| (?:and|or|vs|versus|with) ", words)]
    nouns = [
        {x for x in map(kind_noun, part) if x in SPECIFIC and KIND_OF[x] == "contract"} for part in parts
    ]
    if not all(nouns):
        return documents
    wanted = {word for own in nouns for noun in own if noun for word in _SAME_SORT.get(noun, [noun])}
    entries, named, untitled = Entries(context.scope), [], []
    labelled = entries.having("labels", [word + ending for word in wanted for ending in ("", "s")])
    for each in documents:
        about = entries.entries[each.id].about
        if each.id in labelled:
            named.append(each)
        elif all(
            x in FUNCTION_WORDS or kind_noun(x) in ("contract", "agreement")
            for x in words_of(about.title or "")
        ):
            untitled.append(each)
    counts = {2 if x == "both" else int(x) if x.isdecimal() else CARDINALS.get(x) for x in parts[0]}
    meant = {each.id for each in (named if len(named) in counts else named + untitled)}
    return [each for each in documents if each.id in meant] if named else documents


def kind_with(point: str) -> str:
    """The kind of document that has such a thing, if that is known."""
    needs = needs_of(point)
    if topics_in(point) or needs.lines:
        return "report" if needs.lines else "contract"
    return next((each.kind for each in needs.topics), "")
