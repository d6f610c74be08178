"""Text that a user pastes, as a document."""

import io
from collections.abc import Sequence

from rag.characters import storable
from rag.errors import InvalidInput
from rag.library.about.saved_answers import MARK, MARK_OF_QUOTES
from rag.library.documents import Library
from rag.library.origins import Arrival
from rag.library.uploads import LONGEST_TEXT, Upload
from rag.text import names
from rag.text.markdown import escape
from rag.types import User

TITLE_WORDS = 8  # of the first line, if no title is given


def add_text(
    library: Library, user: User, text: str, title: str | None = None, collection: str | None = None
) -> Upload:
    """It never replaces another document: a title that is taken gets a number."""
    if not text.strip():
        raise InvalidInput("The text is empty.")
    if len(text) > LONGEST_TEXT:
        raise InvalidInput(
            f"The text has {len(text):,} characters, and the limit is {LONGEST_TEXT:,}. Add it as a file."
        )
    title = names.title(title, "document") if title and title.strip() else None
    opening = " ".join(text.lstrip("# \t\r\n").partition("\n")[0].split()[:TITLE_WORDS])
    added = library.add(
        user, names.file_name(title or opening, ".txt"), _stream(text), collection, "keep_both"
    )
    return Upload(**dict(library.correct(user, added.id, {"title": title}))) if title else added


def add_answer(
    library: Library,
    user: User,
    markdown: str,
    title: str,
    collection: str | None,
    sources: Sequence[str],
    by_model: bool,
) -> Upload:
    """`sources` are the ids of the documents that it was written from."""
    text = (
        f"*{MARK if by_model else MARK_OF_QUOTES} It is not evidence.*\n\n# {escape(title)}\n\n{markdown}\n"
    )
    arrival = Arrival(drawn_from=list(sources))
    return library.add_from(user, names.file_name(title, ".md"), _stream(text), collection, arrival)


def _stream(text: str) -> io.BytesIO:
    return io.BytesIO(storable(text).encode())
