"""The latest word of a thread of mails, so that what was changed is not quoted as current."""

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from rag.errors import Unavailable
from rag.models.encoders.reader import Reader
from rag.retrieval.glossary import Needs, glossary, phrase_of
from rag.retrieval.provisions import Span
from rag.text.keywords import terms
from rag.tools.base import ToolResult
from rag.tools.focus.entries import Entries
from rag.tools.quotes.asked import Asked
from rag.tools.quotes.quote import Quote
from rag.tools.quotes.units.mail import DAY, WHO, Mail, in_order
from rag.tools.quotes.units.showing import Opened, likeliest_first
from rag.tools.quotes.units.widening import widen
from storage.records import Scope, readable, with_ids

MOST_READ = 12  # mails
MOST_JUDGED = 6  # later sentences
ANSWERS, MAY_ANSWER, IS_NEW = 4.0, 0.0, 8.0  # the reader's margins
BEARS = -5.0  # the cross-encoder's logit

MAY_CHANGE = "The later mail may change what the earlier one says."

_YES_OR_NO = re.compile(r"\W{0,3}(?:is|are|was|were|do|does|did|has|have|can|will|should)\b", re.IGNORECASE)
_WHEN_DID = re.compile(r"(?i:when did) (\w{1,30})(?: [A-Z]\w{1,30})? (.{1,200})")
_YOU = re.compile(r"\byour?\b", re.IGNORECASE)
_NOT_DONE = re.compile(r"n['’]t\b|\b(?:not|cannot|never)\b|\?$", re.IGNORECASE)
_DEADLINE = re.compile(r"\b(?:by|until|till|before|due(?: on)?) (?:the )?\Z", re.IGNORECASE)
# A value is only replaced by one of its own kind.
_KINDS = {
    "date": DAY,
    "time": re.compile(r"\b\d\d?(?:[:.]\d\d)? ?[ap]\.?m\b|\b\d\d?:\d\d", re.IGNORECASE),
    "price": re.compile(
        r"(?:[$€£¥]|\b[A-Z]{3} )\d(?:[\d.,]{0,20}\d)?"
        r"|\b\d[\d.,]{0,20} ?(?:[€£]|[A-Z]{3}\b|euros?|dollars?|pounds?)"
    ),
    "day": re.compile(r"\b(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)day\b"),
    "number": re.compile(r"\b\d(?:[\d.,]{0,20}\d)?"),
}


class Said(NamedTuple):
    """A value in a mail."""

    mail: Mail
    span: Span
    margin: float = 0.0

    @property
    def value(self) -> str:
        return " ".join(self.mail.document.lines.text[slice(*self.span)].split())

    @property
    def sentence(self) -> str:
        held = (span for span in self.mail.sentences if span[1] > self.span[0])
        return self.mail.document.lines.text[slice(*next(held, self.span))]

    @property
    def kind(self) -> str:
        return next((name for name, pattern in _KINDS.items() if pattern.search(self.value)), "")

    @property
    def core(self) -> frozenset[str]:
        """The value without the words around it."""
        found = _KINDS[self.kind].search(self.value) if self.kind else None
        return frozenset(terms(found[0] if found else self.value))

    @property
    def is_deadline(self) -> bool:
        found = DAY.search(self.value)
        at = self.span[0] + (found.start() if found else 0)
        return bool(_DEADLINE.search(self.mail.text[max(at - 15, 0) : at]))

    @property
    def quotes(self) -> list[Quote]:
        return self.mail.quotes(widen(self.mail.document.lines, self.span))

    def rivals(self, other: "Said") -> bool:
        is_alike = (self.kind, self.is_deadline) == (other.kind, other.is_deadline)
        is_greeting = self.sentence.startswith(f"{self.value},")  # "Ann, please…"
        return is_alike and not is_greeting and not (self.core <= other.core or other.core <= self.core)


class Finding(NamedTuple):
    shown: Sequence[Said]  # the latest first
    value: str = ""  # empty if it is not sure which of them holds
    replaced: Said | None = None


def latest_word(asked: Asked, likeliest: Opened) -> ToolResult | None:
    """Each mail of the likeliest thread is read by itself. None if none of them answers."""
    subject, found = likeliest.about.thread, asked.found
    if not (subject and (found.relevant or found.plans[0].earlier)) or found.across:
        return None
    if not (reader := _reader(asked)):
        return None
    thread = [x for x in in_order(likeliest_first(asked, _thread(asked, subject))) if x.body][-MOST_READ:]
    findings: list[Finding] = []
    for plan in found.plans:
        own = plan.own.removeprefix("and ").rstrip("?")
        if findings and findings[-1].value == findings[-1].shown[0].mail.sender and len(terms(own)) <= 1:
            continue  # "…and when?", which the mail's date answers
        finding = _sender(asked, plan.own, thread, reader) if WHO.match(own) else None
        if when := _WHEN_DID.match(own):
            finding = _day_sent(asked, when[1], when[2], thread, reader)
        if not finding and thread[1:] and not _YES_OR_NO.match(own):
            finding = _current(asked, plan.own if terms(own) else f"{own} is the {subject}?", thread, reader)
        if not finding:
            return None
        findings.append(finding)
    quotes = [quote for finding in findings for said in finding.shown for quote in said.quotes]
    quotes = list({(quote.source.n, quote.start): quote for quote in quotes}.values())
    replaced = [finding.replaced for finding in findings if finding.replaced]
    notices = [f"An earlier mail ({said.mail.signed}) had “{said.value}”." for said in replaced]
    if all(finding.value for finding in findings):
        return asked.answered(quotes, "; ".join(finding.value.rstrip(".") for finding in findings), *notices)
    return asked.answered(quotes, None, *notices, MAY_CHANGE)


def later_word(asked: Asked, document: Opened, span: Span) -> list[Quote]:
    """The sentence of a later mail that changes a date, time or figure in this stretch of a mail."""
    if not (subject := document.about.thread) or not (reader := _reader(asked)):
        return []
    thread = in_order([Opened(asked, each) for each in _thread(asked, subject)])
    place = next((at for at, x in enumerate(thread) if x.document.record.id == document.record.id), None)
    if place is None:
        return []
    is_own = any(start <= span[0] < end for start, end in thread[place].body)
    new = _changed(asked, Said(thread[place], span), thread[place + is_own :][-MOST_READ:], reader)
    return new.quotes if new else []


def _thread(asked: Asked, subject: str) -> Scope:
    scope = asked.context.scope
    return readable(with_ids(scope, Entries(scope).having("thread", [subject])))


def _reader(asked: Asked) -> Reader | None:
    with suppress(Unavailable):  # the path for prose says so
        return asked.context.kit.encoders.reader()
    return None


def _read(question: str, mail: Mail, reader: Reader, span: Span | None = None) -> Said:
    """Under the subject, which a reply takes for granted."""
    subject, (first, last) = f"{mail.document.about.thread}: ", span or (mail.body[0][0], len(mail.text))
    (answer,) = reader.read(question, [subject + mail.text[first:last]])
    start, end = (first + at - len(subject) for at in (answer.start, answer.end))
    return Said(mail, (max(start, first), max(end, first)), answer.margin if start >= first else -math.inf)


def _current(asked: Asked, question: str, thread: Sequence[Mail], reader: Reader) -> Finding | None:
    said = [_read(question, mail, reader) for mail in thread]
    if not (answers := [each for each in said if each.margin >= ANSWERS]):
        return None

    def fit(each: Said) -> tuple[int, float]:
        """The reader takes any date for an answer, so the question's words come first, and then recency."""
        shared = len(set(terms(question)) & set(terms(each.sentence)))
        return shared, said.index(each) if shared else each.margin

    best = max(answers, key=fit)
    before, after = said[: said.index(best)], said[said.index(best) + 1 :]
    if new := _changed(asked, best, [each.mail for each in after], reader):
        # A mail that only mentions the old value may be about something else, which has not moved.
        is_its_source = not any(best.core <= set(terms(each.mail.text)) for each in before)
        answers_too = any(x.mail is new.mail and x.margin >= MAY_ANSWER and x.core == new.core for x in after)
        return Finding([new], new.value, best) if is_its_source and answers_too else Finding([new, best])
    if rivals := [each for each in after if each in answers and each.rivals(best) and not each.is_deadline]:
        last = rivals[-1]  # unlike dates, the reader tells amounts apart
        return (
            Finding([last], last.value, best) if best.kind in ("price", "number") else Finding([last, best])
        )
    return Finding([best], best.value, next((x for x in before if x in answers and x.rivals(best)), None))


def _changed(asked: Asked, said: Said, later: Sequence[Mail], reader: Reader) -> Said | None:
    """The latest value of its kind, in a sentence which says that something has changed."""
    checker = None
    for _, (new, span) in zip(range(MOST_JUDGED), _rivals(said, later), strict=False):
        with suppress(Unavailable):
            checker = asked.context.kit.encoders.checker()
        claim = f"The {said.kind} has changed."
        if checker and checker.infer([(new.sentence, claim)])[0].entailment >= math.log(0.5):
            return new
        if _read(f"What is the new {said.kind}?", new.mail, reader, span).margin >= IS_NEW:
            return new
    return None


def _rivals(said: Said, later: Sequence[Mail]) -> Iterator[tuple[Said, Span]]:
    """With their sentences, the latest first. In "from 3 May to 9 May" the last is the new one."""
    for mail in reversed(later) if said.kind else ():
        for span in mail.sentences:
            values = [Said(mail, found.span()) for found in _KINDS[said.kind].finditer(mail.text, *span)]
            if others := [each for each in values if each.rivals(said)]:
                yield others[-1], span


def _sender(asked: Asked, question: str, thread: Sequence[Mail], reader: Reader) -> Finding | None:
    """Where "I" did it, or nobody is named, as in "Approved."."""
    said = [Said(mail, span) for mail in thread for span in mail.sentences]
    said = [each for each in said if each.value.strip(" ,") not in each.mail.sender]
    if not _NOT_DONE.search(question.rstrip("? ")):
        said = [each for each in said if not _NOT_DONE.search(each.value)]
    if not (said and (scorer := asked.found.scorer)):
        return None
    # Every mail is about the subject, so its words tell no sentence from another.
    subject = set(terms(thread[0].document.about.thread or ""))
    bare = " ".join(word for word in question.split() if subject.isdisjoint(terms(word)))
    question = f"{bare.rstrip('?').removesuffix(' the')}?" if terms(bare) else question
    meaning = glossary().meanings.get(phrase_of(WHO.sub("", question, count=1)), Needs())
    usual = [x for topic in meaning.topics if topic.kind == "email" for x in topic.wording.split(", ")]
    words = set(terms(" ".join([question, *usual])))
    said = sorted(said, key=lambda each: -len(words & set(terms(each.value))))[:MOST_READ]
    texts = [
        f"{each.mail.sender} wrote about the {each.mail.document.about.thread}: "
        + each.mail.sender.join(re.split(r"\bI\b", each.value))
        for each in said
    ]
    for wording in (question, *(f"Who {each}?" for each in usual)):
        fits = scorer(wording, texts)
        best = fits.index(max(fits))
        (answer,), sender = reader.read(wording, [texts[best]]), said[best].mail.sender
        value = texts[best][answer.start : answer.end]
        least = ANSWERS if _YOU.search(said[best].value) else MAY_ANSWER  # "I need your approval"
        if fits[best] >= BEARS and answer.margin >= least and value and value in sender:
            return Finding([said[best]], sender)
    return None


def _day_sent(asked: Asked, name: str, deed: str, thread: Sequence[Mail], reader: Reader) -> Finding | None:
    """ "When did Ann agree?" asks for the day of her mail, and not for a day that a mail names."""
    own = [mail for mail in thread if name.casefold() in mail.sender.casefold().split()]
    finding = _sender(asked, f"Who did {deed}?", own, reader)
    if not finding or DAY.search(finding.shown[0].sentence):
        return None
    return Finding(finding.shown, finding.shown[0].mail.signed.rpartition(", ")[2])
