"""Notices a file that is not what its name promises, such as a sign-in page that was saved as a PDF."""

from rag.reading.format import BinaryFormat, Format, known_formats


def name_warnings(suffix: str, found: Format) -> list[str]:
    """`found` is the format of the content."""
    promised = {
        kind.label
        for kind in known_formats().values()
        if isinstance(kind, BinaryFormat) and suffix in kind.suffixes.split()
    }
    if not promised or found.label in promised:
        return []
    return [
        f"Its name ends in {suffix}, but it holds {found.label} and was read as that. "
        "If that is not what you expected, download or export it again."
    ]
