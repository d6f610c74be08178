"""Takes a long text a part at a time, to keep memory low."""

from collections.abc import Iterator

from rag.reading.blocks import Progress

SLICE_CHARS = 2**20


def slices(text: str, progress: Progress) -> Iterator[str]:
    """The text in pieces of whole lines, cut at an empty line if one is near."""
    start = 0
    while start < len(text):
        least = start + SLICE_CHARS
        end = text.find("\n\n", least, least + SLICE_CHARS) + 1 or text.find("\n", least) + 1 or len(text)
        yield text[start:end]
        progress(end / len(text))
        start = end
