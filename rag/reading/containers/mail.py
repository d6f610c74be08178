"""Files of mail: EML, Outlook's MSG, mailboxes, and web pages saved as MHTML."""

import re
from collections.abc import Iterator
from email import message_from_bytes
from pathlib import Path

from rag.reading.containers.message import Mail, mail_policy, read_message
from rag.reading.decode import decode

# "From sender Mon May 4 10:00:00 2020" and then a header: a sentence can begin with "From" too.
_NEXT_MESSAGE = re.compile(rb"^From \S+ (?=.*\d\d:\d\d).*\n(?=[\w-]+:)", re.MULTILINE)


def mails_in(path: Path, kind: str) -> Iterator[tuple[float, Mail]]:
    """Each message, and the share of the file that has been read with it."""
    if kind == "msg":
        from rag.reading.containers.outlook import outlook_message

        yield 1.0, read_message(outlook_message(path))
        return
    data = path.read_bytes()
    if b"\0" in data[:100]:  # saved again by an editor, as UTF-16
        data = decode(data)[0].encode()
    data = data.removeprefix(b"\xef\xbb\xbf").lstrip()
    messages = list(filter(None, _NEXT_MESSAGE.split(data))) if data.startswith(b"From ") else [data]
    policy = mail_policy()
    for number, message in enumerate(messages, 1):
        yield number / len(messages), read_message(message_from_bytes(message, policy=policy))
