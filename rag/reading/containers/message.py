"""One mail message: its text, and the files that are attached to it."""

import io
import mimetypes
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from email.errors import CloseBoundaryNotFoundDefect
from email.headerregistry import HeaderRegistry, UnstructuredHeader
from email.message import EmailMessage
from email.policy import EmailPolicy
from itertools import pairwise
from typing import Any

from rag.errors import ReadError
from rag.reading.decode import decode
from rag.reading.parts import Part, one_line
from rag.reading.textual.formatting import Strikes
from rag.reading.textual.html import fragment_parts, page_parts
from rag.reading.textual.plain import split_quote, text_parts

SHOWN_HEADERS = ("From", "To", "Cc", "Bcc", "Date")
MAX_LOGO_PIXELS = 120_000

_BODIES = ("text/html", "text/plain", "text/rtf", "text/enriched")  # of alternatives, the first is read
_SIGNATURE = re.compile(r"application/(?:x-)?(?:pkcs7|pgp)-signature|application/applefile")
_ENCRYPTED = re.compile(r"multipart/encrypted|application/(?:x-)?pkcs7-mime")
# Mail programs write these names for the larger character sets that grew out of them.
_SUPERSETS = {"iso-8859-1": "cp1252", "gb2312": "gb18030", "ks_c_5601-1987": "cp949", "shift_jis": "cp932"}


def mail_policy() -> "EmailPolicy[Any]":
    """Addresses and dates stay as written: parsing them loses or fails on those that break the rules."""
    registry = HeaderRegistry()
    unstructured: Any = UnstructuredHeader
    for name in (*SHOWN_HEADERS, "Message-ID"):
        registry.map_to_type(name, unstructured)
    return EmailPolicy(header_factory=registry, refold_source="none")


@dataclass
class Mail:
    parts: list[Part] = field(default_factory=list)
    attachments: list[tuple[str, bytes]] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    strikes: Strikes = field(default_factory=Strikes)


def read_message(message: EmailMessage) -> Mail:
    is_saved_page = message.get_content_type() == "multipart/related" and "To" not in message
    if is_saved_page and (page := next(message.iter_parts(), None)) and "Content-Location" in page:
        mail = Mail()
        mail.parts = page_parts(_text(page, mail), mail.strikes)
        return mail
    mail = _content(message)
    opening = [Part(str(message.get("Subject", "")), "heading", 1)]
    opening += [Part(f"{name}: {value}") for name in SHOWN_HEADERS if (value := message.get(name))]
    if mail.attachments:
        opening.append(Part(f"Attachments: {', '.join(name for name, _ in mail.attachments)}"))
    for part in mail.parts:
        part.level += part.kind == "heading"
    mail.parts[:0] = opening
    return mail


def _content(part: Any) -> Mail:
    kind = part.get_content_type()
    mail = Mail()
    if _ENCRYPTED.fullmatch(kind):
        mail.warnings.append("The message is encrypted or sealed, so its body was not read.")
    elif kind in {"message/rfc822", "message/global"} and part.is_multipart():
        mail.attachments.append(_forwarded(part))
    elif kind.startswith("message/") and part.is_multipart():  # a report on delivery
        mail.parts += [Part(line) for fields in part.get_payload() for line in str(fields).splitlines()]
    elif part.is_multipart():
        _add_children(part, mail)
    elif _is_body(part):
        mail.parts += _body(part, mail)
    elif not _SIGNATURE.fullmatch(kind):
        name = part.get_filename() or f"attachment{mimetypes.guess_extension(kind) or ''}"
        if not (data := part.get_payload(decode=True)):
            mail.warnings.append(f"The attachment “{name}” is empty, a link or an object, and was not read.")
        elif not _is_logo(part, data):
            mail.attachments.append((name, data))
    if any(isinstance(defect, CloseBoundaryNotFoundDefect) for defect in part.defects):
        mail.warnings.append("The message seems to be cut short, so its end may be missing.")
    return mail


def _add_children(part: EmailMessage, mail: Mail) -> None:
    children = list(part.iter_parts())
    is_choice = part.get_content_subtype() == "alternative"
    if is_choice:  # HTML keeps tables, and it is what comes wrapped in a further multipart
        children.sort(
            key=lambda child: _BODIES.index(kind) if (kind := child.get_content_type()) in _BODIES else 0
        )
    for child in map(_content, children):
        if not (is_choice and any(one_line(known.text) for known in mail.parts)):
            mail.parts += child.parts
            mail.strikes.count += child.strikes.count
        mail.attachments += child.attachments
        mail.warnings += child.warnings


def _forwarded(part: Any) -> tuple[str, bytes]:
    inner = part.get_payload(0)
    data = inner.as_bytes()
    if part.get("Content-Transfer-Encoding", "").lower() == "base64" and not inner.keys():
        inner["Content-Transfer-Encoding"] = "base64"  # against the rules, but common
        data = inner.get_payload(decode=True)
    subject = one_line(str(inner.get("Subject", ""))).replace("/", " ")[:100]
    return part.get_filename() or f"{subject or 'message'}.eml", data


def _is_body(part: EmailMessage) -> bool:
    is_text = part.get_content_type() in _BODIES or part.get_content_maintype() == "multipart"
    return is_text and not part.is_attachment() and not part.get_filename()


def _body(part: EmailMessage, mail: Mail) -> list[Part]:
    if part.get_content_type() == "text/rtf":
        from rag.reading.office.convert import office_parts

        data: Any = part.get_payload(decode=True)
        return office_parts(data, "rtf", mail.strikes)
    text = _text(part, mail)
    if part.get_content_type() == "text/html":
        return fragment_parts(text, mail.strikes)
    if str(part.get_param("format")).lower() == "flowed":
        joint = "" if str(part.get_param("delsp")).lower() == "yes" else " "
        text = "".join(_unflowed(text, joint))
    return list(text_parts(text))


def _unflowed(text: str, joint: str) -> Iterator[str]:
    """A line that ends in a space goes on in the next, if that is quoted as deeply (RFC 3676)."""
    goes_on = False
    for line, following in pairwise([*text.split("\n"), ""]):
        (marks, words), (next_marks, next_words) = split_quote(line), split_quote(following)
        shown = words if goes_on else line
        is_soft = words.endswith(" ") and words.strip() not in {"", "--"}
        goes_on = is_soft and bool(next_words.strip()) and marks.count(">") == next_marks.count(">")
        yield shown[:-1] + joint if goes_on else f"{shown}\n"


def _text(part: Any, mail: Mail) -> str:
    data = part.get_payload(decode=True) or b""
    charset = part.get_content_charset() or "undeclared"
    try:
        return data.decode(_SUPERSETS.get(charset, charset)).replace("\r\n", "\n")
    except (LookupError, ValueError):
        pass  # no character set is named, or a wrong one
    try:
        text, warnings = decode(data) if data else ("", [])
    except ReadError:
        text, warnings = "", ["A part of the message is damaged and was not read."]
    mail.warnings += warnings
    return text


def _is_logo(part: EmailMessage, data: bytes) -> bool:
    """A small picture in the body. A large one is a photo or a screenshot."""
    is_in_body = "Content-ID" in part or part.get_content_disposition() == "inline"
    if part.get_content_maintype() != "image" or part.is_attachment() or not is_in_body:
        return False
    from PIL import Image

    try:
        with Image.open(io.BytesIO(data)) as picture:
            return picture.width * picture.height <= MAX_LOGO_PIXELS
    except (OSError, ValueError, Image.DecompressionBombError):
        return False
