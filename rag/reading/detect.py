"""Tells formats apart by their content.

Of 59 sample files, magika misnamed 6, among them a UTF-16 web page and Office files with a password, and it
took all of 33 Markdown files for plain text. filetype knows no text format, nor mail, and took a PPT for XLS.
"""

import json
import re
from pathlib import Path

from rag.errors import ReadError
from rag.reading.format import BinaryFormat, TextFormat, known_formats

_ZIP = (b"PK\x03\x04", b"PK\x05\x06")
_OLE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
_RTF = b"{\\rtf"
_OTHER_ARCHIVE = re.compile(
    rb"\x1f\x8b\x08|BZh\d1AY|\xfd7zXZ|7z\xbc\xaf|Rar!\x1a|.{257}ustar[\0 ][0 ]", re.DOTALL
)
_IMAGE = re.compile(
    rb"\x89PNG\r\n|\xff\xd8\xff|II[*+]\0|MM\0[*+]|RIFF....WEBP|GIF8[79]a.{0,64}[\0-\x08\x80-\xff]|BM.{12}[\x0c-\x7c]\0\0\0",
    re.DOTALL,
)
# The stream that marks each format. Office wraps a newer file that has a password in this container too.
_OLE_STREAMS = {"WordDocument": "doc", "PowerPoint Document": "ppt", "Workbook": "xls", "Book": "xls"}
_OLE_STREAMS |= {"__properties_version1.0": "msg", "VisioDocument": "visio", "Quill": "publisher"}
_ZIP_PARTS = {"word/document.xml": "docx", "ppt/presentation.xml": "pptx", "xl/workbook.xml": "xlsx"}
_ZIP_PARTS |= {"xl/workbook.bin": "xlsx", "META-INF/container.xml": "epub", "Index/Document.iwa": "iwork"}
_ZIP_PARTS |= {
    "visio/document.xml": "visio",
    "FixedDocumentSequence.fdseq": "xps",
    "FixedDocSeq.fdseq": "xps",
}
_OPENDOCUMENT = {b"text": "odt", b"spreadsheet": "ods", b"presentation": "odp", b"graphics": "odg"}
_FLAT_OPENDOCUMENT = re.compile(rb'<\?xml[^<]*<office:document\s[^>]*mimetype="[^"]*opendocument\.([a-z]+)')

_MAIL_FIELD = re.compile(rb"^(from|to|subject|date|cc):", re.IGNORECASE | re.MULTILINE)
_TRANSPORT_FIELD = re.compile(
    rb"^(mime-version|received|message-id|return-path|content-type|delivered-to):",
    re.IGNORECASE | re.MULTILINE,
)
_MAIL_SUFFIXES = {".eml", ".mbox", ".mht", ".mhtml", ".msg"}

_HTML_PAGE = re.compile(
    r"\s*+(?:(?><\?xml.*?\?>|<!--.*?-->)\s*+)*+<(?:!doctype\s+html|html|head|body)[\s>]",
    re.IGNORECASE | re.DOTALL,
)
_HTML_TAG = re.compile(r"</[a-z][a-z0-9]*>|<(?:p|br|div|li|td|img|meta)[\s/>]", re.IGNORECASE)
_HTML_FRAGMENT = re.compile(r"\s*<(?:div|p|h[1-6]|table|ul|ol|section|article|meta)[\s>]", re.IGNORECASE)
_MARKDOWN_HEADING = re.compile(r"^#{1,6} \S.*\n\n", re.MULTILINE)
_MARKDOWN_SYNTAX = re.compile(r"^(?:```|#{2,6} \S|\|? ?:?-{3,}:? ?\|)|\*\*\w|\]\(\S{1,200}\)", re.MULTILINE)
_FENCED_TABLE = re.compile(r"^```[ct]sv$", re.MULTILINE | re.IGNORECASE)
_JSON_START = re.compile(r'\s*(?:\{\s*"|\[\s*[\[{"])')
_XML_START = re.compile(r"\s*<(?:\?xml\s|!DOCTYPE\s|[\w:.-]+\s[^<>]*xmlns)")
_SAMPLE_CHARS = 100_000

_MARKDOWN_SUFFIXES = {".md", ".markdown", ".mdown", ".mkd", ".mdx", ".qmd", ".rmd"}
_HTML_SUFFIXES = {".html", ".htm", ".xhtml"}
_TABLE_SUFFIXES = {".csv", ".tsv", ".tab", ".psv"}
_JSON_SUFFIXES = {".json", ".jsonl", ".ndjson", ".ipynb"}
_CODE_SUFFIX = re.compile(
    r"\.(?:pyi?|[cm]?[jt]sx?|java|kts?|scala|groovy|gradle|[ch](?:pp|xx)?|cc|cs|fs|go|rs|swift|mm?|rb|php|p[lm]|"
    r"lua|r|jl|dart|exs?|erl|hs|clj|lisp|el|ml|zig|f90|vba?|asm|sql|(?:ba|z)?sh|ps1|bat|cmd|s?css|less|vue|svelte|"
    r"ya?ml|toml|ini|cfg|conf|properties|tf|proto|graphql|cmake|mk|diff|patch)"
)


def unsupported(kind: str) -> ReadError:
    return ReadError(f"{kind.upper()} files are not supported. Save it as PDF, DOCX, HTML or text.")


def protected() -> ReadError:
    return ReadError("The file is protected by a password. Save a copy without the password.")


def binary_format(path: Path, suffix: str) -> str | None:
    """The name of the file's format, or None if it is to be decoded as text."""
    with path.open("rb") as file:
        start = file.read(_SAMPLE_CHARS)
        file.seek(max(0, path.stat().st_size - 2048))
        tail = file.read()
    for kind in known_formats().values():
        if isinstance(kind, BinaryFormat) and kind.recognises and kind.recognises(path, start):
            return kind.name
    head = start[:1024].lstrip(b"\xef\xbb\xbf \t\r\n")
    if start.startswith(_ZIP):
        return _zip_format(path)
    if start.startswith(_OLE):
        return _ole_format(path)
    if head.startswith(_RTF):
        return "rtf"
    if _OTHER_ARCHIVE.match(start):
        raise ReadError("Of archives, only ZIP is supported. Unpack it and add its files.")
    if _IMAGE.match(start):
        return "image"
    if (flat := _FLAT_OPENDOCUMENT.match(start)) and flat[1] in _OPENDOCUMENT:
        return _OPENDOCUMENT[flat[1]]
    if _is_mail(start, suffix):
        return "eml"
    # Some servers put a few lines before the header, but a text may also just mention it.
    if head.startswith(b"%PDF-") or (b"%PDF-" in head and b"startxref" in tail):
        return "pdf"
    return None


def _is_mail(start: bytes, suffix: str) -> bool:
    """Judged before decoding, since each part of a message has its own encoding."""
    text = start.replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n")
    if not re.match(rb"From |[\w-]+:", text):
        return False
    header = re.split(rb"\r?\n\r?\n", text, maxsplit=1)[0]
    shown, transport = (
        {name.lower() for name in field.findall(header)} for field in (_MAIL_FIELD, _TRANSPORT_FIELD)
    )
    if suffix in _MAIL_SUFFIXES:
        return bool(shown or transport)
    is_sent = text.startswith(b"From ") or bool(transport)
    return b"mime-version" in transport or (is_sent and len(shown) > 1 and suffix not in {".yml", ".yaml"})


def _ole_format(path: Path) -> str:
    from rag.reading.office.package import open_ole

    with open_ole(path) as container:
        if container.exists("EncryptedPackage"):
            raise protected()
        if kind := next((kind for name, kind in _OLE_STREAMS.items() if container.exists(name)), None):
            return kind
    raise ReadError("The file is a damaged Office file, or one of a kind that is not supported.")


def _zip_format(path: Path) -> str:
    import zipfile
    import zlib

    try:
        with zipfile.ZipFile(path) as archive:
            names = set(archive.namelist())
            if any(member.flag_bits & 1 for member in archive.infolist()):
                return "zip"
            if "mimetype" in names:
                with archive.open("mimetype") as file:
                    declared = re.search(rb"opendocument\.([a-z]+)", file.read(100))
                if declared and declared[1] in _OPENDOCUMENT:
                    return _OPENDOCUMENT[declared[1]]
    except (zipfile.BadZipFile, zlib.error, EOFError, UnicodeDecodeError, NotImplementedError):
        raise ReadError("The file is cut short or damaged. Copy or download it again.") from None
    if kind := next((kind for name, kind in _ZIP_PARTS.items() if name in names), None):
        return kind
    if names & {"[Content_Types].xml", "content.xml"}:  # its parts have unusual names
        import anydoc

        return anydoc.format_from_bytes(path.read_bytes()) or "zip"
    return "zip"


def text_format(text: str, suffix: str) -> str:
    """Content that is plainly of one format decides. Otherwise the name's `suffix` does."""
    sample = text[:_SAMPLE_CHARS]
    for kind in known_formats().values():
        if isinstance(kind, TextFormat) and kind.recognises and kind.recognises(sample, suffix):
            return kind.name
    if is_code(sample, suffix):
        return "code"
    if _HTML_PAGE.match(sample):
        return "html"
    if _JSON_START.match(sample):
        first, _, rest = sample.lstrip().partition("\n")
        if rest.strip() and _is_json(first) and (suffix in _JSON_SUFFIXES or _JSON_START.match(rest)):
            return "jsonl"
        if suffix in _JSON_SUFFIXES or _is_json(text):
            return "json"
    is_xml = _XML_START.match(sample) or (suffix == ".xml" and sample.lstrip().startswith("<"))
    if is_xml and suffix not in _HTML_SUFFIXES | _MARKDOWN_SUFFIXES:
        return "xml"
    if suffix in _TABLE_SUFFIXES:
        return "csv"
    if suffix == ".json" and re.search(r"^[ \t]*[\[{]", sample, re.MULTILINE):
        return "json"
    if suffix in _MARKDOWN_SUFFIXES:
        return "markdown"
    if suffix in _HTML_SUFFIXES and _HTML_TAG.search(sample):
        return "html"
    if suffix in {"", ".txt", ".pdf", ".docx", ".doc", ".json", ".xls", ".xlsx", ".dat", *_HTML_SUFFIXES}:
        if _FENCED_TABLE.search(sample) or (
            _MARKDOWN_HEADING.search(sample) and _MARKDOWN_SYNTAX.search(sample)
        ):
            return "markdown"
        if _HTML_FRAGMENT.match(sample):
            return "html"
        from rag.reading.sheets.delimited import is_delimited

        if is_delimited(sample):
            return "csv"
    return "text"


def is_code(start: str, suffix: str) -> bool:
    return bool(_CODE_SUFFIX.fullmatch(suffix)) or start.startswith("#!/")


def _is_json(text: str) -> bool:
    try:
        json.loads(text, strict=False, parse_int=str)
    except ValueError:
        return False
    return True
