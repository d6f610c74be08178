"""Mail: the one that is asked for, and the latest word of a thread."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from email.utils import parsedate_to_datetime
from functools import cached_property
from itertools import takewhile
from typing import NamedTuple

from rag.library.about.dates import MONTH, first_date
from rag.models.encoders.reader import Reader
from rag.retrieval.glossary import needs_of
from rag.retrieval.provisions import Span
from rag.text.keywords import terms
from rag.text.markdown import escape
from rag.tools.base import ToolResult
from rag.tools.quotes.asked import Asked
from rag.tools.quotes.quote import Quote
from rag.tools.quotes.units.named import ASKING
from rag.tools.quotes.units.showing import Opened
from rag.tools.quotes.units.widening import widen

MOST_READ, MOST_SHOWN = 12, 4  # mails
LONGEST_READ, LONGEST_SHOWN = 2500, 6000  # characters of one
ANSWERS, ALSO_ANSWERS = 4.0, 0.0  # the reader's margin: for the best mail, and for a later one
BEARS = -5.0  # the cross-encoder's logit

_HEADER = re.compile(r"(From|To|Cc|Bcc|Date|Sent|Subject|Attachments): ")
_HISTORY = re.compile(r"-{2,20} ?Original Message|From: |On .{5,120} wrote:$|Am .{5,120} schrieb", re.I)
_A_MAIL = re.compile(r"\b(?:e-?mails?|mails?|messages?|repl(?:y|ied)|wr[io]te|sa(?:y|id)|sen[dt])\b", re.I)
_DAY = re.compile(
    rf"\b(?:\d\d?(?:st|nd|rd|th|\.)?(?: of)? {MONTH}|{MONTH} \d\d?(?:st|nd|rd|th)?\b)(?:,? \d{{4}})?"
    r"|\b\d{4}-\d\d-\d\d|\b\d\d?[./]\d\d?[./]\d{4}",
    re.IGNORECASE,
)
_END = re.compile(
    r"\b(?:(last|latest|newest|most recent|final)|first|earliest|original)\b(?= \S{0,9}mail| mess| repl)",
    re.I,
)
_WHO = re.compile(r"\W{0,3}(?:and |so )?(?:who|by whom)\b", re.IGNORECASE)
_YES_OR_NO = re.compile(r"\W{0,3}(?:is|are|was|were|do|does|did|has|have|can|will|should)\b", re.IGNORECASE)
_NOT_DONE = re.compile(r"n['’]t\b|\b(?:not|cannot|never)\b|\?$", re.IGNORECASE)
# A value is only replaced by one of its own kind.
_KINDS = {
    "date": re.compile(rf"{_DAY.pattern}|\b(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)day\b", re.IGNORECASE),
    "time": re.compile(r"\b\d\d?(?:[:.]\d\d)? ?[ap]\.?m\b|\b\d\d?:\d\d", re.IGNORECASE),
    "price": re.compile(
        r"(?:[$€£¥]|\b[A-Z]{3}) ?\d[\d.,]{0,20}|\b\d[\d.,]{0,20} ?(?:[€£]|[A-Z]{3}\b|euro|dollar|pound)"
    ),
    "number": re.compile(r"\b\d[\d.,]{0,20}"),
}


@dataclass(frozen=True)
class Mail:
    document: Opened

    @property
    def sender(self) -> str:
        return self.document.about.roles.get("From", "")

    @property
    def day(self) -> str:
        return self.document.about.date or ""

    @property
    def signed(self) -> str:
        """Such as "Ann Lee, 3 March 2025"."""
        day = date.fromisoformat(self.day) if len(self.day) == len("2025-03-03") else None
        return ", ".join(filter(None, [self.sender, f"{day.day} {day:%B %Y}" if day else self.day]))

    @cached_property
    def sent(self) -> float:
        """To tell apart the mails of one day."""
        header = next((x.text[6:] for x in self.document.lines.all[:8] if x.text.startswith("Date: ")), "")
        try:
            return parsedate_to_datetime(header).timestamp()
        except (ValueError, OverflowError):
            return 0

    @cached_property
    def body(self) -> list[Span]:
        """Its own lines: no header, and nothing that it quotes from earlier mails."""
        lines = self.document.lines.all
        opening = list(
            takewhile(lambda x: (x is lines[0] and x.block.kind == "heading") or _HEADER.match(x.text), lines)
        )
        own = takewhile(lambda line: not _HISTORY.match(line.text), lines[len(opening) :])
        return [(line.start, line.end) for line in own if not line.text.startswith(">")]

    @cached_property
    def text(self) -> str:
        """The body, with blanks for all else, so that a place in it is a place in the document."""
        text = ""
        for start, end in self.body:
            text += " " * (start - len(text)) + self.document.lines.text[start:end]
        return text[: self.body[0][0] + LONGEST_READ] if self.body else ""

    def quotes(self, spans: Sequence[Span]) -> list[Quote]:
        return signed(self.document, [quote for span in spans for quote in self.document.quotes(span)])


class Said(NamedTuple):
    mail: Mail
    value: str
    span: Span
    margin: float

    @property
    def kind(self) -> tuple[str, frozenset[str]]:
        """With the value's terms, without the words around it."""
        found = ((name, pattern.search(self.value)) for name, pattern in _KINDS.items())
        name, words = next(((name, match[0]) for name, match in found if match), ("", self.value))
        return name, frozenset(terms(words))

    @property
    def quotes(self) -> list[Quote]:
        return self.mail.quotes(widen(self.mail.document.lines, self.span))


def signed(document: Opened, quotes: Sequence[Quote]) -> list[Quote]:
    """What a mail says is somebody's word on some day."""
    if document.about.kind != "email" or not quotes or not (by := Mail(document).signed):
        return list(quotes)
    shown = quotes[0].markdown or escape(quotes[0].text)
    joint = "\n\n" if quotes[0].markdown else " "
    return [replace(quotes[0], markdown=f"*{escape(by)}:*{joint}{shown}"), *quotes[1:]]


def asked_mail(asked: Asked, documents: Sequence[Opened]) -> ToolResult | None:
    """By its sender, its day, or as the first or the last."""
    question, mails = asked.question, _in_order(documents)
    if not (mails and _A_MAIL.search(question)):
        return None
    day, end = _DAY.search(question), _END.search(question)
    words = set(terms(_A_MAIL.sub(" ", _DAY.sub(" ", _END.sub(" ", question))))) - ASKING
    senders = words & {term for mail in mails for term in terms(mail.sender)}
    subject = (words - senders) & {x for mail in mails for x in terms(mail.document.about.thread or "")}
    if words - senders - subject or not (senders or day or end) or _WHO.match(question):
        return None
    if re.search(r"\b(?:to|an) (\w{2,30})", question) and senders & set(terms(question.partition(" to ")[2])):
        return None  # the name is a recipient's
    has_year = bool(day and first_date(day[0]))
    wanted = (
        (first_date(day[0] if has_year else f"{day[0]} 2000") or "")[0 if has_year else 4 :] if day else ""
    )
    meant = [
        mail
        for mail in mails
        if senders <= set(terms(mail.sender))
        and subject <= set(terms(f"{mail.document.about.thread} {mail.text}" if subject else ""))
        and mail.day.endswith(wanted)
    ]
    if not meant:
        return asked.absent("There is no such mail.")
    meant = (meant[-1:] if end[1] else meant[:1]) if end else meant
    quotes = []
    for mail in reversed(meant[-MOST_SHOWN:]):
        # A forward has no words of its own.
        spans = mail.body or [(0, len(mail.document.lines.text))]
        quotes += mail.quotes([mail.document.shortened((spans[0][0], spans[-1][1]), LONGEST_SHOWN)])
    more = [f"These are the latest {MOST_SHOWN} of {len(meant):,} such mails."] if meant[MOST_SHOWN:] else []
    return asked.answered(quotes, None, *more)


def latest_word(asked: Asked, documents: Sequence[Opened]) -> ToolResult | None:
    """Each mail of the likeliest thread is read by itself. None if none of them answers."""
    subject, found = documents[0].about.thread, asked.found
    if not (subject and (found.relevant or found.plans[0].earlier)) or found.across:
        return None
    if not (reader := asked.context.kit.encoders.reader()):
        return None
    thread = [
        x for x in _in_order([x for x in documents if x.about.thread == subject])[-MOST_READ:] if x.body
    ]
    quotes: list[Quote] = []
    values, notices, is_signature = [], [], False
    for plan in asked.found.plans:
        if is_signature and len(terms(plan.own)) <= 1:
            continue  # "…and when?", which the mail's date answers
        if _YES_OR_NO.match(plan.own):
            return None
        if _WHO.match(plan.own):
            said = _who(asked, plan.own, thread, reader)
            is_signature = bool(said and said[0].value == said[0].mail.sender)
        else:
            own = plan.own.removeprefix("and ").rstrip("?")
            question = plan.own if terms(own) else f"{own} is the {subject}?"
            said, is_signature = _what(question, thread, reader), False
        if not said:
            return None
        latest, *earlier = said
        is_sure = latest.margin >= ALSO_ANSWERS
        values.append(latest.value if is_sure else "")
        quotes += [x for each in (said[:1] if is_sure else said) for x in each.quotes if x not in quotes]
        if not is_sure:
            notices.append("The later mail may change what the earlier one says.")
        elif earlier:
            notices.append(f"An earlier mail ({earlier[0].mail.signed}) had “{earlier[0].value}”.")
    return asked.answered(quotes, "; ".join(values) if all(values) else None, *notices)


def later_word(asked: Asked, document: Opened, span: Span) -> list[Quote]:
    """What a later mail says that may change a date, time or figure in this stretch of a mail."""
    subject, text = document.about.thread, document.lines.text[slice(*span)]
    if not subject or not (reader := asked.context.kit.encoders.reader()):
        return []
    others = [Opened(asked, each) for each in asked.context.scope if each.passages]
    thread = _in_order([each for each in others if each.about.thread == subject])
    mail = next(each for each in thread if each.document.record.id == document.record.id)
    is_own = any(start <= span[0] < end for start, end in mail.body)
    later = [each for each in thread[thread.index(mail) + is_own :][-MOST_READ:] if each.body]
    new = _changed(Said(mail, text, span, 0), later, reader)
    return new.quotes if new else []


def _in_order(documents: Sequence[Opened]) -> list[Mail]:
    mails = [Mail(each) for each in documents if each.about.kind == "email"]
    days = [mail.day for mail in mails]
    is_few = len(days) <= 10 * MOST_READ  # else each would be opened
    return sorted(mails, key=lambda mail: (mail.day, mail.sent if is_few and days.count(mail.day) > 1 else 0))


def _read(question: str, mail: Mail, reader: Reader) -> Said:
    """Under the subject, which a reply takes for granted."""
    subject, first = f"{mail.document.about.thread}: ", mail.body[0][0]
    (answer,) = reader.read(question, [subject + mail.text[first:]])
    start, end = (first + at - len(subject) for at in (answer.start, answer.end))
    margin = answer.margin if start >= first else -float("inf")
    return Said(mail, " ".join(mail.text[start:end].split()), (start, end), margin)


def _what(question: str, thread: Sequence[Mail], reader: Reader) -> list[Said]:
    """The latest answer, and then the one that it replaces, if any."""
    if len(thread) < 2:
        return []
    said = [_read(question, mail, reader) for mail in thread]
    best = max(said, key=lambda each: each.margin)
    if best.margin < ANSWERS:
        return []
    kind = best.kind[0]
    alike = [each for each in said if each.margin >= ALSO_ANSWERS and each.kind[0] == kind]
    alike = [each for each in alike if kind or each.margin >= ANSWERS]
    # Of the mails that have this value, the first that speaks of what is asked.
    same = [each for each in alike if each.kind == alike[-1].kind]
    latest = max(same, key=lambda each: len(set(terms(question)) & set(terms(each.mail.text))))
    if new := _changed(latest, thread[thread.index(alike[-1].mail) + 1 :], reader):
        return [new._replace(margin=ALSO_ANSWERS - 1), latest]
    return [latest, *[each for each in alike if each.kind != latest.kind][:1]]


def _changed(said: Said, later: Sequence[Mail], reader: Reader) -> Said | None:
    """A new value of its kind. "New plan: 19 June" has none of a question's words, so this is less sure."""
    kind = said.kind[0]
    for mail in reversed(later):
        if kind and _KINDS[kind].search(mail.text):
            new = _read(f"What is the new {kind}?", mail, reader)
            if new.margin >= ANSWERS and new.kind[0] == kind and new.kind != said.kind:
                return new
    return None


def _who(asked: Asked, question: str, thread: Sequence[Mail], reader: Reader) -> list[Said]:
    """The sender, where "I" did it or nobody is named, as in "Approved."."""
    sentences = [
        (mail, span) for mail in thread for line in mail.body for span in mail.document.lines.sentences(line)
    ]
    sentences = [
        (mail, span) for mail, span in sentences if mail.text[slice(*span)].strip(" ,") not in mail.sender
    ]
    if not _NOT_DONE.search(question.rstrip("? ")):
        sentences = [
            (mail, span) for mail, span in sentences if not _NOT_DONE.search(mail.text[slice(*span)])
        ]
    if not (asked.found.scorer and sentences):
        return []
    shared = [len(set(terms(question)) & set(terms(mail.text[slice(*span)]))) for mail, span in sentences]
    sentences = [
        sentences[at] for at in sorted(range(len(shared)), key=lambda at: -shared[at])[: 2 * MOST_READ]
    ]
    texts = [
        f"{mail.sender} wrote about the {mail.document.about.thread}: "
        + re.sub(r"\bI\b", mail.sender.replace("\\", ""), mail.text[slice(*span)])
        for mail, span in sentences
    ]
    usual = [
        x for topic in needs_of(question).topics if topic.kind == "email" for x in topic.wording.split(", ")
    ]
    fit, wording, best = max(
        (fit, wording, place)
        for wording in (question, *(f"Who {each}?" for each in usual))
        for place, fit in enumerate(asked.found.scorer(wording, texts))
    )
    (answer,), (mail, span) = reader.read(wording, [texts[best]]), sentences[best]
    value = texts[best][answer.start : answer.end]
    is_sender = bool(value) and value in mail.sender
    if fit < BEARS or answer.margin < ALSO_ANSWERS or not is_sender:
        return _what(question, thread, reader)
    return [Said(mail, mail.sender, span, answer.margin)]
