"""Reads a request for a table: which documents it means, and what it asks of each. It calls no model."""

import re
from collections.abc import Sequence

from rag.chat.tabulating.columns import AUXILIARY, WH, Predicate, capital, column_for, named, points_in
from rag.chat.tabulating.conditions import Plan
from rag.chat.tabulating.documents import SEVERAL, called, kind_with, meant_by, of_kind
from rag.chat.tabulating.layout import Line, origin_of
from rag.retrieval.intents import LONGEST, Intent
from rag.text.keywords import terms
from rag.tools.base import ToolContext
from rag.tools.focus import kinds_of
from rag.tools.focus.profiles import kind_noun
from rag.tools.quotes.clauses import topics_in
from storage.documents import DocumentRecord

FEW_DOCUMENTS = 12  # among so few, "Compare the notice periods" can only mean all of them
FEW_WORDS = 5  # of a point; a longer one rather holds the things that are compared
FEW_CELLS = 4  # so few have room for their quotes

SORT = re.compile(r"(?P<verb>sort|order|rank|arrange)(?:ed)?\b.{0,40}? by (?P<by>.+)", re.IGNORECASE)
WANTS_QUOTES = re.compile(
    r"\b(?:(?P<plainly>quot(?:e|ing|ations?)(?! include)|wording|verbatim|exact words)"
    r"|says?|handles?|deals? with|differ\w{0,5}|clauses?)\b",
    re.IGNORECASE,
)
_POLITE = re.compile(
    r"^(?:(?:and|but|so|ok(?:ay)?|now|then|please|thanks|(?:can|could|would) you|i (?:need|want) to know"
    r"|i['’]d like to know|tell me(?= wh| how| if)),? ){1,4}|,? (?:please|for me|too|as well)$",
    re.IGNORECASE,
)
_CONTRACTED = re.compile(r"\b(who|what|when|where)['’]s\b", re.IGNORECASE)
_FRONTED = re.compile(
    r"^(?:out )?(?:of|among) (these|those|them),? (which|how many)(?: ones)?", re.IGNORECASE
)
_COMMAND = re.compile(
    r"^(?:(?P<check>check|scan|search|(?:go|look|read|run) through)|list|find|show|give|get|name|identify"
    r"|flag|pull(?: out| up)?|i need|i want)(?: me| us)?\b ?",
    re.IGNORECASE,
)
_LINK = re.compile(
    r"^(?:(?:and |to )?(?:tell me|see|say|check|flag|find out) )?"
    r"(?:(?:whether|if|where|in which) (?:they|it|each)|which ones|that|which|where|whether|if)\b ?",
    re.IGNORECASE,
)
_SECOND_PART = re.compile(
    r"(?:,? and |[?;,] (?:and )?(?=if so)|\? (?:and )?)(?:if so,? )?"
    r"(?=(?:\w{2,5} )?(?:what|which|who|whom|whose|when|where|how)\b|quote|show|give)",
    re.IGNORECASE,
)
_OPINION = re.compile(
    r"\b(?:best|better|worst|worse|(?:strict|saf|riski|strong|weak|fair|tough|broad)e(?:r|st)|should (?:i|we)"
    r"|(?<!at )(?:more|most|less|least)(?! than|[ -]favou?red)|same|agree on|in common|consistent|contradict"
    r"|conflict(?!s? of)|similar|disagree|differences?)\b",
    re.IGNORECASE,
)
_OPENS_A_POINT = re.compile(
    r"\b(?:(?:whether|if|how (?:much|many|long))(?: \w{1,9}){0,2}|how"
    r"|(?:is there|does it(?: have)?|is it)(?: an?y?)?) $",
    re.IGNORECASE,
)
_OR_MORE = re.compile(
    r"(?:\b[A-Z]{3} )?\S{0,3}\d.{0,30} (?:or|and) (?:(more|over|above|longer)|less|under|below)$"
)
_OF_EACH = re.compile(r"\b(?:of|for|in|on) each(?: one)?$", re.IGNORECASE)
_EACH = ("each", "every", "both")


def plain(text: str) -> str:
    line = _CONTRACTED.sub(r"\1 is", " ".join(text.split()).rstrip("?.! ").lstrip("¿"))
    return _FRONTED.sub(r"\2 of \1", _POLITE.sub("", line))


def is_a_check(text: str) -> bool:
    """To check every lease for a break clause looks like a request for an opinion, and is none."""
    command = _COMMAND.match(plain(text))
    return bool(command and command["check"] and topics_in(text) and SEVERAL.search(text))


def new_table(context: ToolContext, text: str, intent: Intent, is_chosen: bool) -> Plan | None:
    """None unless it is plainly about the documents: "Which countries…?" is about their contents.

    `is_chosen`: the user has asked for a table. The plan then may lack columns, or documents.
    """
    said = plain(text)
    plan = _compared(context, said, intent) if intent.kind == "compare" else None
    # A question is its own point, even if the classifier has marked none in it.
    is_open = not plan or (not plan.columns and said.partition(" ")[0].lower() in WH - {"how"})
    if is_open and len(text) <= LONGEST and (is_chosen or intent.kind not in ("summary", "outline")):
        plan = _across(context, said, intent.reach == "across" or is_chosen) or plan
    if not plan and is_chosen:
        plan = _of(context, of_kind(context, ""))
        plan.add_points(intent.points or [_COMMAND.sub("", said)])
    if plan:
        wishes = list(WANTS_QUOTES.finditer(text))
        has_room = wishes or len(plan.lines) * len(plan.columns) <= FEW_CELLS
        if any(each["plainly"] for each in wishes) or (has_room and not plan.conditions):
            plan.quoted = set(range(len(plan.columns)))
    return plan


def ask(context: ToolContext, plan: Plan, words: str, verb: str, is_negated: bool = False) -> bool:
    """Adds what the words ask of each document. False if that is a judgement, which no column holds."""
    words = _OR_MORE.sub(lambda x: f"at {'least' if x[1] else 'most'} {x[0].rsplit(' ', 2)[0]}", words)
    first, *others = _SECOND_PART.split(words)
    if not terms(first):
        return False
    if not plan.pick(first):
        if _OPINION.search(first):
            plan.quoted.update(added := plan.add_points([] if context.model else topics_in(first)))
            return bool(added)
        plan.select(first, verb, is_negated)
    for other in filter(None, others):
        said = other.lower().split()
        if said[0] in ("quote", "show", "give") and WANTS_QUOTES.search(other):
            plan.quoted.update(range(len(plan.columns)))
        elif said[0] in ("show", "give"):
            plan.add_points([_COMMAND.sub("", other)])
        elif AUXILIARY.isdisjoint(said) and plan.conditions and not plan.conditions[0].is_negated:
            question = f"{capital(other)} {Predicate.of(first, verb).question(plan.noun)}"
            plan.details.add(plan.add(named(other, question, column_for(other, plan.noun).type)))
        elif (had := Predicate.of(first, verb)).verb == "have" and said[-1] in ("it", "that"):
            thing = re.sub("^an? ", "the ", had.rest)  # "…a cap, and how much is it?"
            column = column_for(f"{other.rpartition(' ')[0]} {thing}", plan.noun)
            plan.details.update([plan.add(column)] * bool(plan.conditions))
        else:
            plan.add(column_for(other, plan.noun))
    return True


def _compared(context: ToolContext, said: str, intent: Intent) -> Plan | None:
    """None if it compares other things than documents: "Compare timber and paper"."""
    subject, documents = intent.subject, list[DocumentRecord]()
    is_each = subject.lower() in _EACH
    if subject and not is_each:
        documents = called(context, subject + "s" * (f"per {subject}" in said)) or list(context.focus or [])
    starts = [said.find(each) for each in intent.points] or [0]
    if not (documents or is_each) and min(starts) < said.find(subject) < max(starts):
        subject = ""  # it stands between the points, and is one of them
    points = _points(said, intent.points, subject)
    if any(each.lower().startswith("difference") for each in points):
        return None  # no document holds those
    if not documents and (is_each or not subject):
        kinds = list(map(kind_with, points))
        is_plain = len(points) == 1 and len(points[0].split()) <= FEW_WORDS
        is_plain &= len(context.scope) <= FEW_DOCUMENTS
        is_plain &= not is_each or bool(_OF_EACH.search(said))
        if any(kinds) and (all(kinds) or not is_each) and not context.focus:
            documents = of_kind(context, next(filter(None, kinds)))
        if len(documents) < 2 and (is_plain or context.focus):
            documents = list(context.scope)
    if len(documents := [each for each in documents if each.passages]) < 2:
        return None
    plan = _of(context, documents)
    plan.add_points(points)
    return plan


def _points(said: str, marked: Sequence[str], subject: str) -> list[str]:
    """The classifier may mark only pieces of a long point, so all from its first to its last is taken."""
    if not marked or not all(each in said for each in marked):
        return points_in(marked)
    start, end = said.find(marked[0]), said.rfind(marked[-1]) + len(marked[-1])
    start = opening.start() if (opening := _OPENS_A_POINT.search(said, 0, start)) else start
    return points_in([said[start:end].replace(f" {subject}", ",", 1) if subject else said[start:end]])


def _across(context: ToolContext, said: str, is_across: bool) -> Plan | None:
    if is_across and kind_noun(said.partition(" ")[0].lower()):  # "Leases with a break clause?"
        said = f"list {said}"
    command, sort = _COMMAND.match(said), SORT.match(said)
    if command and kind_noun(said[command.end() :].partition(" ")[0].lower()):  # "Find leases without…"
        said = f"{command[0]}the {said[command.end() :]}"
    is_a_command = bool(sort or (command and is_across) or is_a_check(said))
    for found in SEVERAL.finditer(said):
        if not (meant := meant_by(context, found, is_across, is_a_command)):
            continue
        documents, end = meant
        if len(documents) < 2:
            return None
        plan = _of(context, documents)
        before, after = _COMMAND.sub("", said[: found.start()]).strip(" ,"), said[end:].strip(" ,:")
        is_a_choice = found["word"].lower() in ("which", "what", "how many", "any")
        if sort:
            plan.sort(sort["by"], sort["verb"].lower() == "rank")
        elif not is_a_choice and _asks_a_value(before, after, bool(command)):
            stand_in = f"{found['verb'] or found['at'] or ''} the {plan.noun}".replace("do ", "does ")
            is_a_question = not WH.isdisjoint(before.lower().split()[:2])
            asked = " ".join(f"{before} {stand_in * is_a_question} {after}".split())
            return plan if not _OPINION.search(asked) and plan.add_points([asked]) else None
        else:
            words = _LINK.sub("", f"{before} {re.sub('^for ', 'have ', after) if command else after}".strip())
            is_asked = ask(context, plan, words, (found["verb"] or "").lower())
            return plan if is_asked and not plan.is_unclear else None
        return plan
    return None


def _asks_a_value(before: str, after: str, is_a_command: bool) -> bool:
    """As "when does each lease end" does, and "does each lease renew" does not."""
    if before:
        return before.lower().split()[0] not in AUXILIARY | {"whether", "if"}
    return not WH.isdisjoint(after.lower().split()[:2]) and not (is_a_command and _LINK.match(after))


def _of(context: ToolContext, documents: Sequence[DocumentRecord]) -> Plan:
    kinds = {kind for each in documents[:FEW_DOCUMENTS] for kind in kinds_of(context, each)}
    lines = [Line(origin_of(each)) for each in documents]
    return Plan("agreement" if kinds == {"contract"} else "document", lines=lines)
