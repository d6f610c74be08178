"""Turns an Outlook message, after [MS-OXMSG], into an ordinary one.

python-oxmsg reads neither an attached message nor a body in RTF, and does not tell To from Cc. Of a real
message it gave the sender's name undecoded, and two blank recipients beside the true one.
"""

import mimetypes
import struct
from datetime import UTC, datetime, timedelta
from email.message import EmailMessage
from email.utils import format_datetime
from pathlib import Path

from olefile import OleFileIO

from rag.reading.containers.message import mail_policy
from rag.reading.decode import decode
from rag.reading.office.package import open_ole, stream
from rag.reading.parts import one_line

_SUBJECT, _SENT, _RECEIVED, _BODY, _RTF, _HTML = 0x0037, 0x0039, 0x0E06, 0x1000, 0x1009, 0x1013
_SENDER, _SENDER_ADDRESSES = (0x0C1A, 0x0042), (0x5D01, 0x0C1F, 0x0065)
_NAME, _ADDRESSES, _RECIPIENT_KIND = 0x3001, (0x39FE, 0x3003), 0x0C15
_DATA, _FILE_NAMES, _CONTENT_ID = 0x3701, (0x3707, 0x3704, _NAME), 0x3712
_CODE_PAGE, _BODY_CODE_PAGE = 0x3FFD, 0x3FDE
_SHOWN_RECIPIENTS = {"To": 0x0E04, "Cc": 0x0E03, "Bcc": 0x0E02}  # in the order of their kinds, 1 to 3


class _Item:
    """The properties of a message, a recipient or an attachment."""

    def __init__(self, container: OleFileIO, folder: str, header_bytes: int, code_page: int = 0) -> None:
        self.container, self.folder = container, folder
        table = stream(container, f"{folder}__properties_version1.0")[header_bytes:]
        entries = struct.iter_unpack("<HH4xQ", table[: len(table) // 16 * 16])
        self.numbers = {key: value & 0xFFFFFFFF if kind == 3 else value for kind, key, value in entries}
        self.code_page = self.numbers.get(_CODE_PAGE, code_page)

    def data(self, key: int, kind: str = "0102") -> bytes:
        return stream(self.container, f"{self.folder}__substg1.0_{key:04X}{kind}")

    def text(self, *keys: int) -> str:
        """That of the first property that has any."""
        for key in keys:
            if wide := self.data(key, "001F"):
                return wide.decode("utf-16-le", errors="replace").rstrip("\0")
            if narrow := self.data(key, "001E").rstrip(b"\0"):
                return _decoded(narrow, self.code_page or self.numbers.get(_BODY_CODE_PAGE, 0))
        return ""

    def items(self, prefix: str) -> list["_Item"]:
        depth = self.folder.count("/")
        folders = (
            "/".join(names) for names in self.container.listdir(False, True) if len(names) == depth + 1
        )
        own = sorted(name for name in folders if name.startswith(self.folder + prefix))
        return [_Item(self.container, f"{name}/", 8, self.code_page) for name in own]


def _decoded(data: bytes, code_page: int) -> str:
    try:
        return data.decode(f"cp{code_page}")
    except (LookupError, ValueError):  # none is named, or one that the text is not in
        return decode(data)[0]


def outlook_message(path: Path) -> EmailMessage:
    with open_ole(path) as container:
        return _message(_Item(container, "", 32))


def _message(item: _Item) -> EmailMessage:
    message = EmailMessage(mail_policy())
    headers = {"Subject": item.text(_SUBJECT), "From": _person(item, _SENDER, _SENDER_ADDRESSES)}
    recipients = item.items("__recip_")
    for kind, (name, shown) in enumerate(_SHOWN_RECIPIENTS.items(), 1):
        people = (one for one in recipients if one.numbers.get(_RECIPIENT_KIND, 1) & 3 == kind)
        headers[name] = ", ".join(_person(one, (_NAME,), _ADDRESSES) for one in people) or item.text(shown)
    ticks = item.numbers.get(_SENT) or item.numbers.get(_RECEIVED, 0)  # tenths of a microsecond
    if 0 < ticks < 2**61:
        headers["Date"] = format_datetime(
            datetime(1601, 1, 1, tzinfo=UTC) + timedelta(seconds=ticks // 10**7)
        )
    for name, value in headers.items():
        if value := one_line(value):
            message[name] = value
    message["MIME-Version"] = "1.0"
    _add_bodies(item, message)
    for attachment in item.items("__attach_"):
        _attach(attachment, message)
    return message


def _person(item: _Item, names: tuple[int, ...], addresses: tuple[int, ...]) -> str:
    name = item.text(*names)
    address = next((text for key in addresses if "@" in (text := item.text(key))), "")
    return f"{name} <{address}>" if name and address and name != address else name or address


def _add_bodies(item: _Item, message: EmailMessage) -> None:
    html = item.text(_HTML)
    if not html and (data := item.data(_HTML).rstrip(b"\0")):
        html = _decoded(data, item.numbers.get(_BODY_CODE_PAGE, 0))
    plain = item.text(_BODY)
    message.add_alternative(plain)
    if html:
        message.add_alternative(html, subtype="html")
    elif not plain.strip() and (packed := item.data(_RTF)):
        from compressed_rtf import decompress

        message.add_alternative(decompress(packed), maintype="text", subtype="rtf")


def _attach(item: _Item, message: EmailMessage) -> None:
    name = one_line(item.text(*_FILE_NAMES))
    inner = f"{item.folder}__substg1.0_{_DATA:04X}000D/"
    if item.container.exists(f"{inner}__properties_version1.0"):
        message.add_attachment(_message(_Item(item.container, inner, 24, item.code_page)))
    elif data := item.data(_DATA):
        kind = mimetypes.guess_type(name)[0] or ""
        is_in_body = kind.startswith("image/") and bool(item.text(_CONTENT_ID))
        maintype, subtype = kind.split("/") if is_in_body else ("application", "octet-stream")
        disposition = "inline" if is_in_body else "attachment"
        message.add_attachment(
            data, maintype=maintype, subtype=subtype, filename=name or "attachment", disposition=disposition
        )
    else:
        message.add_attachment(
            b"", maintype="application", subtype="octet-stream", filename=name or "attachment"
        )
