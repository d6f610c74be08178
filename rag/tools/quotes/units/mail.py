"""A mail's sender, day and own words, and the mail that is asked for by those."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from email.utils import parsedate_to_datetime
from functools import cache, cached_property
from itertools import takewhile

from rag.library.about.corrections import corrected, is_of_kind
from rag.library.about.dates import MONTH, first_date
from rag.retrieval.provisions import Span
from rag.text.keywords import terms
from rag.text.markdown import escape
from rag.tools.base import ToolResult
from rag.tools.quotes.asked import Asked
from rag.tools.quotes.quote import Quote
from rag.tools.quotes.units.named import ASKING
from rag.tools.quotes.units.showing import Opened, likeliest_first
from storage.records import Scope, once, selection

MOST_SHOWN, MOST_TIMED = 4, 120  # mails
MOST_SEARCHED = 300  # mails whose text is opened; of more, only the subjects count
LONGEST_READ, LONGEST_SHOWN = 2500, 6000  # characters of one

ONLY_SUBJECTS = (
    "This goes by the subjects of {:,} mails, and not by their text, so one may have been missed. "
    "Name the sender or the day, or tick fewer."
)

_HEADER = re.compile(r"(From|To|Cc|Bcc|Date|Sent|Subject|Attachments): ")
_HISTORY = re.compile(r"-{2,20} ?Original Message|From: |On .{5,120} wrote:$|Am .{5,120} schrieb", re.I)
_A_MAIL = re.compile(r"\b(?:e-?mails?|mails?|messages?|repl(?:y|ied)|wr[io]te|sa(?:y|id)|sen[dt])\b", re.I)
DAY = re.compile(
    rf"\b(?:\d\d?(?:st|nd|rd|th|\.)?(?: of)? {MONTH}|{MONTH} \d\d?(?:st|nd|rd|th)?\b)(?:,? \d{{4}})?"
    r"|\b\d{4}-\d\d-\d\d|\b\d\d?[./]\d\d?[./]\d{4}",
    re.IGNORECASE,
)
_END = re.compile(
    r"\b(?:(last|latest|newest|most recent|final)|first|earliest|original)\b(?= \S{0,9}mail| mess| repl)",
    re.I,
)
WHO = re.compile(r"\W{0,3}(?:and |so )?(?:who|by whom)\b", re.IGNORECASE)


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

    @cached_property
    def sentences(self) -> list[Span]:
        read = (line for line in self.body if line[1] <= len(self.text))
        return [span for line in read for span in self.document.lines.sentences(line)]

    def quotes(self, spans: Sequence[Span]) -> list[Quote]:
        return signed(self.document, [quote for span in spans for quote in self.document.quotes(span)])


def signed(document: Opened, quotes: Sequence[Quote]) -> list[Quote]:
    """What a mail says is somebody's word on some day."""
    if document.about.kind != "email" or not quotes or not (by := Mail(document).signed):
        return list(quotes)
    shown = quotes[0].markdown or escape(quotes[0].text)
    joint = "\n\n" if quotes[0].markdown else " "
    return [replace(quotes[0], markdown=f"*{escape(by)}:*{joint}{shown}"), *quotes[1:]]


_mails = selection(lambda x: x.passages and is_of_kind(x.found_about, x.corrections, "email"))


@once
def _header_terms(mails: Scope) -> tuple[set[str], set[str]]:
    """Of the senders, and of the subjects."""
    abouts = [corrected(each.found_about, each.corrections) for each in mails]
    senders, subjects = {x.roles.get("From", "") for x in abouts}, {x.thread or "" for x in abouts}
    return {x for each in senders for x in terms(each)}, {x for each in subjects for x in terms(each)}


def asked_mail(asked: Asked) -> ToolResult | None:
    """By its sender, its day, or as the first or the last."""
    question = asked.question
    if not (_A_MAIL.search(question) and (records := _mails(asked.context.scope))):
        return None
    day, end = DAY.search(question), _END.search(question)
    words = set(terms(_A_MAIL.sub(" ", DAY.sub(" ", _END.sub(" ", question))))) - ASKING
    in_senders, in_subjects = _header_terms(records)
    senders = words & in_senders
    subject = (words - senders) & in_subjects
    if words - senders - subject or not (senders or day or end) or WHO.match(question):
        return None
    if senders & set(terms(question.partition(" to ")[2])):
        return None  # the name is a recipient's
    has_year = bool(day and first_date(day[0]))
    wanted = (
        (first_date(day[0] if has_year else f"{day[0]} 2000") or "")[0 if has_year else 4 :] if day else ""
    )
    terms_of = cache(terms)
    mails = in_order(likeliest_first(asked, records))
    meant = [x for x in mails if senders.issubset(terms_of(x.sender)) and x.day.endswith(wanted)]
    notices = []
    if subject and len(meant) > MOST_SEARCHED:
        notices.append(ONLY_SUBJECTS.format(len(meant)))
        meant = [x for x in meant if subject.issubset(terms_of(x.document.about.thread or ""))]
        if not meant:
            return None
    elif subject:
        meant = [x for x in meant if subject.issubset(terms(f"{x.document.about.thread} {x.text}"))]
    if not meant:
        return asked.absent("There is no such mail.")
    meant = (meant[-1:] if end[1] else meant[:1]) if end else meant
    quotes = []
    for mail in reversed(meant[-MOST_SHOWN:]):
        # A forward has no words of its own.
        spans = mail.body or [(0, len(mail.document.lines.text))]
        quotes += mail.quotes([mail.document.shortened((spans[0][0], spans[-1][1]), LONGEST_SHOWN)])
    more = [f"These are the latest {MOST_SHOWN} of {len(meant):,} such mails."] if meant[MOST_SHOWN:] else []
    return asked.answered(quotes, None, *more, *notices)


def in_order(documents: Sequence[Opened]) -> list[Mail]:
    mails = [Mail(each) for each in documents if each.about.kind == "email"]
    days = [mail.day for mail in mails]
    is_few = len(days) <= MOST_TIMED  # else each would be opened
    return sorted(mails, key=lambda mail: (mail.day, mail.sent if is_few and days.count(mail.day) > 1 else 0))
