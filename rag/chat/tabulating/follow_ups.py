"""Reads a request that works on the last answer's table: to filter it, sort it, or add a column."""

import re
from collections.abc import Sequence
from dataclasses import replace

from rag.chat.tabulating.columns import WH, place_of
from rag.chat.tabulating.conditions import Plan
from rag.chat.tabulating.documents import SEVERAL, is_said_of_rows, kind_with
from rag.chat.tabulating.layout import grid_of, lines_of
from rag.chat.tabulating.reading import SORT, WANTS_QUOTES, ask, plain
from rag.retrieval.intents import LONGEST, Intent
from rag.tools.base import ToolContext
from rag.tools.focus import directory_of
from rag.tools.focus.profiles import kind_noun
from rag.tools.quotes.clauses import topics_in
from rag.types import Message, Turn
from storage.records import readable

_ADD = re.compile(
    r"(?:(?:also )?(?:add|include|append)(?: in)?|also (?:show|give|list)|plus|(?P<vague>(?:what|how) about))"
    r"(?: me)?(?: (?:an?|another|one more) column(?: for| with| on|:)?| columns (?:for|with|on))?"
    r" (?!(?:up|them|these|those|it|that)\b)(?P<points>.{1,400}?)(?: (?:as an? )?columns?)?"
    r"(?: (?:to|in) (?:it|that|th(?:e|at|is) table)| (?:for|of|in) each(?: one)?)?",
    re.IGNORECASE,
)
_DROP = re.compile(
    r"(?:drop|remove|delete|hide) (?!those|these)(?:the )?(?:column )?(.{1,80}?)(?: column)?", re.IGNORECASE
)
_KEEP = re.compile(
    r"(?:(?:show|list|keep|give)(?: me)? )?"
    r"(?:(?P<only>only|just|filter(?: to| by| for| on)?) "
    r"|(?P<not>exclude|remove|drop|hide|leave out|without) )?"
    r"(?:(?:show|list|keep) )?"
    r"(?:(?:those|the (?P<noun>\w{3,20}s))(?: (?:that|which|where))? (?P<that>.+)"
    r"|the (?P<kind>.{1,80}) ones|(?P<bare>(?:with|without|under|over|above|below|between) .+|.{1,40} law))",
    re.IGNORECASE,
)
_BARE_SORT = re.compile(
    r"(?:sort|rank)(?: (?:it|that|them|these|those|the table))?"
    r"(?:,? (?P<by>\w{3,8} first|(?:asc|desc)ending|high to low|low to high))?",
    re.IGNORECASE,
)
_BARE_EXTREME = re.compile(
    r"(?:what (?:is|about) |show (?:me )?)?(?:the )?(\w{3,8}est)(?: one)?", re.IGNORECASE
)
_ROWS = re.compile(
    r"(?: (?:in|on|for|of|to|under))? (?:each(?: one| of (?:them|these|those))?|them|these|those|they)\b"
    r"(?! \w{3,20}s\b)| their\b",
    re.IGNORECASE,
)
_OF_THOSE = re.compile(r"\b(?:those|them|they|their)\b", re.IGNORECASE)
_ONLY_NOT = re.compile(r"[a-z]{2,5}(?: ?not|n['’]?t)(?: have one| have it)?|not", re.IGNORECASE)
_NOT_A_NAME = re.compile(r"\blaws?\b")  # "New York law", though a party is called "Bank of New York"


def follow_up(context: ToolContext, text: str, history: Sequence[Turn], intent: Intent) -> Plan | None:
    """None unless the last answer is such a table, and the request is about it."""
    if len(text) > LONGEST or not (plan := _last_table(history)):
        return None
    said = plain(text)
    if sort := SORT.match(said):
        plan.sort(sort["by"], sort["verb"].lower() == "rank")
        return plan
    if sort := _BARE_SORT.fullmatch(said):
        plan.sort(sort["by"] or "", said.lower().startswith("rank"))
        return plan
    if (extreme := _BARE_EXTREME.fullmatch(said)) and plan.pick(extreme[1]):
        return plan
    if (drop := _DROP.fullmatch(said)) and _drop(plan, drop[1]):
        return plan
    is_and = text.lower().startswith(("and the ", "and their ", "and its "))
    if add := _ADD.fullmatch(f"what about {said}" if is_and else said):
        is_unclear = add["vague"] and (not kind_with(said) or _names_a_document(context, said))
        return None if is_unclear else _with_columns(plan, add["points"])
    if intent.needs_writing and not _KEEP.fullmatch(said):
        return None
    return _filtered(context, said, history, intent, plan) or _asked_of_each(context, said, plan)


def _filtered(
    context: ToolContext, said: str, history: Sequence[Turn], intent: Intent, plan: Plan
) -> Plan | None:
    kept, found = _KEEP.fullmatch(said), SEVERAL.match(said)
    verb, is_new_question = "", False
    is_of_rows = kept and (kept["noun"] in (None, "ones", "rows") or kind_noun(kept["noun"].lower()))
    if kept and is_of_rows and (kept["only"] or kept["not"] or not kept["bare"]):
        words, is_of_those = kept["that"] or kept["kind"] or kept["bare"], True
        verb = "" if kept["that"] else "are"
    elif found and not (found["at"] or found["the"]):
        words, verb = said[found.end() :].strip(" ,"), (found["verb"] or "").lower()
        is_of_those = bool(_OF_THOSE.search(found[0]))
        first, _, rest = words.partition(" ")
        if kind_noun(first.lower()):
            words, is_new_question = rest, not is_of_those
        elif not (found["of"] or found["one"] or verb):
            is_a_verb = is_said_of_rows(words) or (intent.reach == "across" and first.lower() in _VERBS)
            is_a_verb |= first.lower() in ("under", "with", "without", "not", "governed")
            if found["word"].lower() not in ("which", "how many", "any") or not is_a_verb:
                return None
        if _names_a_document(context, words):
            return None
    else:
        return None
    if _ONLY_NOT.fullmatch(words):  # "Which don't?"
        plan = _last_table(history, is_whole=True) or plan
        asked = [each for each in plan.columns if each.type == "yes_no"]
        words, verb = f"not {asked[-1].name}" if asked else "", "do"
    else:
        plan = _those(plan) if is_of_those else _last_table(history, is_whole=True) or plan
    known = len(plan.columns)
    if not ask(context, plan, words, verb, bool(kept and kept["not"])):
        return None
    # "Which leases…" may mean documents that the table lacks.
    is_all = len(plan.lines) == len(readable(context.scope))
    return None if is_new_question and (plan.columns[known:] or not is_all) else plan


_VERBS = frozenset(
    stem + ending
    for stem in (
        "allow",
        "permit",
        "require",
        "mention",
        "use",
        "lack",
        "start",
        "end",
        "run",
        "cost",
        "come",
    )
    for ending in ("", "s")
)


def _asked_of_each(context: ToolContext, said: str, plan: Plan) -> Plan | None:
    """As "When does each expire?" and "What are their notice periods?" are."""
    words = said.lower().split()
    if WH.isdisjoint(words[:2]) or words[0] == "why" or not (rows := _ROWS.search(said)):
        return None
    if SEVERAL.match(said) and words[1:2] in (["of"], ["one"], ["ones"]):
        return None
    if not (kind_with(said) or "each" in rows[0]) or _names_a_document(context, said):
        return None
    is_subject = rows[0].split()[0].lower() not in ("in", "on", "for", "of", "to", "under")
    stand_in = " the" if rows[0] == " their" else " it" * is_subject
    asked = f"{said[: rows.start()]}{stand_in}{said[rows.end() :]}".replace(" do it", " does it")
    return _with_columns(_those(plan) if _OF_THOSE.search(rows[0]) else plan, asked)


def _last_table(history: Sequence[Turn], is_whole: bool = False) -> Plan | None:
    """That of the last answer. With `is_whole`, the one that it was filtered from."""
    for turn in reversed(history):
        answer = turn.answer if isinstance(turn, Message) else None
        is_refused = answer and answer.outcome == "not_found" and not answer.table
        if turn.role == "user" or (answer and is_refused and answer.route in ("rework", "compare")):
            continue
        if not (answer and answer.table and answer.table.rows and (grid := grid_of(answer))):
            return None
        if not (is_whole and grid.is_filtered):
            noun = "agreement" if any(topics_in(each.name) for each in grid.columns) else "document"
            lines = lines_of(answer, grid)
            return Plan(noun, list(grid.columns), lines, len(grid.columns), grid.is_filtered)
    return None


def _those(plan: Plan) -> Plan:
    """The rows that the last answer picked, if it picked any."""
    matching = [each for each in plan.lines if each.matches]
    return replace(plan, lines=matching, is_filtered=True) if 0 < len(matching) < len(plan.lines) else plan


def _with_columns(plan: Plan, words: str) -> Plan | None:
    added = plan.add_points([words])
    plan.quoted.update(added if WANTS_QUOTES.search(words) else ())
    return plan if added else None


def _drop(plan: Plan, words: str) -> bool:
    place = place_of(plan.columns, words, [each.type for each in plan.columns])
    if place is None or len(plan.columns) < 2 or words.endswith(" ones"):
        return False
    del plan.columns[place]
    plan.lines = [replace(x, cells=[*x.cells[:place], *x.cells[place + 1 :]]) for x in plan.lines]
    plan.kept -= 1
    return True


def _names_a_document(context: ToolContext, words: str) -> bool:
    mentioned = directory_of(context, context.ticked or context.scope).mentioned(words)
    return any(each.is_sure or (each.is_name and not _NOT_A_NAME.search(words)) for each in mentioned)
