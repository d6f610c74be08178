"""The names that users give to documents, collections, conversations and accounts."""

import re
import unicodedata

from rag.errors import InvalidInput

MAX_NAME = 1000
MAX_TITLE = 200
LONGEST_STEM = 100
# Controls, unpaired surrogates, and the overrides that make "fdp.exe" read as "exe.pdf".
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff\u202a-\u202e\u2066-\u2069]")


def document_name(path: str) -> str:
    """A relative path with forward slashes. It is a label only: files are stored under their hash."""
    # macOS spells accents as two characters, and the same name must be the same document.
    text = _UNPRINTABLE.sub("\ufffd", unicodedata.normalize("NFC", path))
    name = "/".join(
        part for part in text.replace("\\", "/").split("/") if part.strip() not in ("", ".", "..")
    )
    if not name:
        raise InvalidInput("A file needs a name.")
    if len(name) > MAX_NAME:
        raise InvalidInput(f"A file's name may have {MAX_NAME} characters at most.")
    return name


def file_name(title: str, ending: str) -> str:
    """For a document that was never a file. A slash in its title makes no folder."""
    stem = one_line(re.sub(r"[/\\]", "-", title))[:LONGEST_STEM].strip(". ")
    return (stem or "Untitled") + ending


def one_line(text: str) -> str:
    return " ".join(_UNPRINTABLE.sub(" ", unicodedata.normalize("NFC", text)).split())


def title(text: str, of: str, longest: int = MAX_TITLE) -> str:
    cleaned = one_line(text)
    if not cleaned:
        raise InvalidInput(f"A {of} needs a name.")
    if len(cleaned) > longest:
        raise InvalidInput(f"A {of}'s name may have {MAX_TITLE} characters at most.")
    return cleaned


def account_key(text: str) -> str:
    """Whatever was typed, as an account's name would be stored."""
    return _UNPRINTABLE.sub("\ufffd", text).strip().lower()[:MAX_TITLE]


def account_name(text: str) -> str:
    """ASCII, so that no name can pass for another."""
    if not re.fullmatch(r"[a-z0-9][a-z0-9._@+-]{0,63}", name := account_key(text)):
        raise InvalidInput(
            "An account's name is a letter from a to z or a digit, then up to 63 more, or . _ @ + -."
        )
    return name
