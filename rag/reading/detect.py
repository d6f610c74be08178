"""Tells formats apart by their content."""

import json
import re
from pathlib import Path

from rag.errors import ReadError

_ZIP = b"PK\x03\x04"
_OLE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
_RTF = b"{\\rtf"
_IMAGE = re.compile(
    rb"\x89PNG\r\n|\xff\xd8\xff|II[*+]\0|MM\0[*+]|RIFF....WEBP|GIF8[79]a.{0,64}[\0-\x08\x80-\xff]|BM.{12}[\x0c-\x7c]\0\0\0",
    re.DOTALL,
)
# Office wraps a file that has a password in an OLE container with a stream of this name.
_ENCRYPTED_STREAM = "EncryptedPackage".encode("utf-16-le")
_OUTLOOK_STREAM = "__substg1.0_".encode("utf-16-le")

_HTML_PAGE = re.compile(
    r"\s*+(?:(?><\?xml.*?\?>|<!--.*?-->)\s*+)*+<(?:!doctype\s+html|html|head|body)[\s>]",
    re.IGNORECASE | re.DOTALL,
)
_HTML_TAG = re.compile(r"</[a-z][a-z0-9]*>|<(?:p|br|div|li|td|img|meta)[\s/>]", re.IGNORECASE)
_HTML_FRAGMENT = re.compile(r"\s*<(?:div|p|h[1-6]|table|ul|ol|section|article|meta)[\s>]", re.IGNORECASE)
_MARKDOWN_HEADING = re.compile(r"^#{1,6} \S.*\n\n", re.MULTILINE)
_MARKDOWN_SYNTAX = re.compile(r"^(?:```|#{2,6} \S|\|? ?:?-{3,}:? ?\|)|\*\*\w|\]\(\S{1,200}\)", re.MULTILINE)
_JSON_START = re.compile(r'\s*(?:\{\s*"|\[\s*[\[{"])')
_MAIL_HEADER = re.compile(r"^(?:MIME-Version: 1\.0|Content-Type: multipart/)", re.IGNORECASE | re.MULTILINE)
_SAMPLE_CHARS = 100_000

_MARKDOWN_SUFFIXES = {".md", ".markdown", ".mdown", ".mkd", ".mdx", ".qmd", ".rmd"}
_HTML_SUFFIXES = {".html", ".htm", ".xhtml"}


def unsupported(kind: str) -> ReadError:
    return ReadError(f"{kind.upper()} files are not supported. Save it as PDF, DOCX, HTML or text.")


def binary_format(path: Path) -> str | None:
    """The usual extension of the file's format, or None if it is no document container."""
    with path.open("rb") as file:
        head = file.read(1024)
        file.seek(max(0, path.stat().st_size - 2048))
        tail = file.read()
    if head.startswith((_ZIP, _OLE, _RTF)):
        return _container_format(path)
    if _IMAGE.match(head):
        return "image"
    # Some servers put a few lines before the header, but a text may also just mention it.
    if head.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"%PDF-") or (
        b"%PDF-" in head and b"startxref" in tail
    ):
        return "pdf"
    return None


def _container_format(path: Path) -> str:
    import zipfile

    import anydoc

    data = path.read_bytes()
    if kind := anydoc.format_from_bytes(data):
        return "xls" if kind == "xlsx" and data.startswith(_OLE) else kind
    if data.startswith(_OLE):
        if _ENCRYPTED_STREAM in data:
            raise ReadError("The file is protected by a password. Save a copy without the password.")
        if _OUTLOOK_STREAM in data:
            return "msg"
        raise ReadError("The file is a damaged Office file, or one of a kind that is not supported.")
    try:
        with zipfile.ZipFile(path) as archive:
            if any(member.flag_bits & 1 for member in archive.infolist()):
                raise ReadError("The archive is protected by a password. Unpack it and add its files.")
            return "docx" if "word/document.xml" in archive.namelist() else "zip"
    except (zipfile.BadZipFile, UnicodeDecodeError):
        raise ReadError("The file is cut short or damaged. Copy or download it again.") from None


def text_format(text: str, suffix: str) -> str:
    """Content that is plainly of one format decides. Otherwise the name's `suffix` does."""
    sample = text[:_SAMPLE_CHARS]
    if _HTML_PAGE.match(sample):
        return "html"
    if _JSON_START.match(sample) and (suffix == ".json" or _is_json(text)):
        return "json"
    if suffix == ".json" and re.search(r"^[ \t]*[\[{]", sample, re.MULTILINE):
        return "json"
    # As plain text, a message would be indexed in its transfer encoding.
    if re.match(r"From |[\w-]+:", sample) and _MAIL_HEADER.search(sample.partition("\n\n")[0]):
        raise unsupported("mhtml" if suffix.startswith(".mht") else "eml")
    if suffix in _MARKDOWN_SUFFIXES:
        return "markdown"
    if suffix in _HTML_SUFFIXES and _HTML_TAG.search(sample):
        return "html"
    if suffix in {"", ".txt", ".pdf", ".docx", ".doc", ".json", *_HTML_SUFFIXES}:
        if _MARKDOWN_HEADING.search(sample) and _MARKDOWN_SYNTAX.search(sample):
            return "markdown"
        if _HTML_FRAGMENT.match(sample):
            return "html"
    return "text"


def _is_json(text: str) -> bool:
    try:
        json.loads(text, strict=False, parse_int=str)
    except ValueError:
        return False
    return True
