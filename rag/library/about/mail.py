"""A mail's subject, people and day, from the header lines that its reading opens with."""

import re
from email.utils import getaddresses, parsedate_to_datetime

from rag.library.about.dates import first_date
from rag.library.about.names import distinct
from rag.library.about.opening import LONGEST_TITLE, Opening
from rag.types import About

MOST_PEOPLE = 8  # in one header
_HEADER = re.compile(r"(From|To|Cc|Bcc|Date|Sent|Subject|Re|Attachments): ?(.*)", re.IGNORECASE)
# What mail programs put before the subject of a reply or a forward, and gateways before any.
_PREFIX = re.compile(
    r"(?:re|fwd?|aw|wg|sv|vs|vb|tr|rv|res|enc|antw|doorst|odp|pd|r|i|ref|回复|答复|转发|回覆|轉寄)"
    r" ?(?:\[\d{1,3}\])? ?[:：] ?|\[(?:ext|external|extern|spam)\]:? ?",
    re.IGNORECASE,
)


def mail(opening: Opening) -> About | None:
    """Also a mail that was printed, and a memo, which has the same header."""
    headers: dict[str, str] = {}
    heading = opening.lines[0] if opening.blocks[0].kind == "heading" else ""
    is_file = opening.suffix in (".eml", ".msg")
    for place, line in enumerate(opening.lines[:10]):
        is_subject = place == 0 and heading and (is_file or _PREFIX.match(heading))
        if not is_subject and (match := _HEADER.match(line)):
            headers.setdefault(match[1].title(), match[2])
        elif place > (1 if headers else 2):
            break
    if not (is_file and headers) and not ("From" in headers and headers.keys() & {"To", "Date", "Sent"}):
        return None
    subject = (headers.get("Subject") or headers.get("Re") or heading)[:LONGEST_TITLE]
    people = {role: _people(headers.get(role, "")) for role in ("From", "To", "Cc")}
    is_mail = is_file or "Sent" in headers or "@" in headers["From"]
    return About(
        title=subject or None,
        kind="email" if is_mail else "memo",
        names=distinct(name for names in people.values() for name in names),
        roles={role: "; ".join(names) for role, names in people.items() if names},
        date=_day(headers.get("Date") or headers.get("Sent") or ""),
        thread=thread_of(subject) if is_mail else None,
    )


def thread_of(subject: str) -> str | None:
    while match := _PREFIX.match(subject):
        subject = subject[match.end() :]
    return subject.strip() or None


def _people(header: str) -> list[str]:
    if "@" not in header:
        return distinct(name.strip() for name in header.split(";" if ";" in header else ","))[:MOST_PEOPLE]
    # The reading has lost the quotes around "Lee, Ann", so only an address ends a person.
    people, pending = [], ""
    for piece in re.split("[,;]", header)[: 4 * MOST_PEOPLE]:
        pending = f"{piece} {pending}" if "@" not in piece else pending
        if "@" in piece:
            name, bracket, address = piece.partition("<")
            if not bracket:
                name, address = getaddresses([piece])[0]
            name = " ".join(f"{name} {pending}".replace('"', " ").split()).strip("'")
            people.append(name or address.strip("> "))
            pending = ""
    return distinct(people)[:MOST_PEOPLE]


def _day(header: str) -> str | None:
    """Where the sender was."""
    try:
        return first_date(header) or parsedate_to_datetime(header).date().isoformat()
    except (ValueError, OverflowError):
        return None
