"""Notices a file that is not what its name promises, such as a sign-in page that was saved as a PDF."""

# Each is a set of extensions, and of the names that `detect.py` gives, that programs use for one another.
_FAMILIES = {
    "a PDF": "pdf",
    "a word processor's document": "doc docx docm dot dotx odt rtf",
    "a presentation": "ppt pptx pptm pps ppsx odp",
    "a workbook": "xls xlsx xlsm xlsb ods",
    "a picture": "image png jpg jpeg webp bmp gif tif tiff",
    "an e-book": "epub",
    "a ZIP archive": "zip",
    "a mail": "msg eml",
}
_BINARY = {name: family for family, names in _FAMILIES.items() for name in names.split()}
_TEXT = {"html": "a web page", "csv": "a table as text", "json": "JSON", "jsonl": "JSON", "xml": "XML"}


def name_warnings(suffix: str, kind: str) -> list[str]:
    """`kind` is the format of the content."""
    promised = _BINARY.get(suffix.removeprefix("."))
    found = _BINARY.get(kind) or _TEXT.get(kind, "plain text")
    if promised in (None, found):
        return []
    return [
        f"Its name ends in {suffix}, but it holds {found} and was read as that. "
        "If that is not what you expected, download or export it again."
    ]
