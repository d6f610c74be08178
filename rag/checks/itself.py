"""Finds a draft's own copy in the library, which would confirm every sentence of it."""

import re
import unicodedata
from dataclasses import replace
from itertools import pairwise
from pathlib import PurePosixPath

from rag.grounding.statements import plain
from rag.tools.base import ToolContext
from rag.tools.search import find
from rag.types import DraftFile
from storage.documents import DocumentRecord

FEWEST_WORDS = 40  # a shorter text that matches a whole document is a quotation of a note
SAME_LENGTH = 0.9  # pasted text lacks the file's page headers and comments
EARLIER_VERSION = 0.5  # of their pairs of words, for a document that has the file's name
CHARACTERS_A_PASSAGE = 50  # at the least, so a document with more passages is far longer than the text
MOST_READ = 8
OPENING = 500  # characters

_WORD = re.compile(r"[^\W_]+")


def copies_of(context: ToolContext, text: str, file: DraftFile | None) -> list[DocumentRecord]:
    """Those with the file's bytes, with its name and most of its wording, or with the text's very words."""
    words = _words(plain(text))
    name = file and PurePosixPath(unicodedata.normalize("NFC", file.name)).name
    small = [each for each in context.scope if 0 < each.passages <= 1 + len(text) / CHARACTERS_A_PASSAGE]
    likely = _likeliest(context, small, text) if len(words) >= FEWEST_WORDS else set()

    def is_copy(record: DocumentRecord) -> bool:
        if file and record.sha256 == file.version:
            return True
        is_namesake = PurePosixPath(record.name).name == name
        if not (is_namesake or record.id in likely):
            return False
        own = _words(context.kit.library.reading(context.user, record.id).text)
        if is_namesake:
            pairs, own_pairs = (set(pairwise(each)) for each in (words, own))
            return len(pairs & own_pairs) > EARLIER_VERSION * min(len(pairs), len(own_pairs))
        return set(words) <= set(own) and SAME_LENGTH * len(own) <= len(words) <= len(own) / SAME_LENGTH

    return list(filter(is_copy, context.scope))


def _likeliest(context: ToolContext, records: list[DocumentRecord], text: str) -> set[str]:
    if len(records) <= MOST_READ:
        return {record.id for record in records}
    found = find(replace(context, scope=records), text.strip()[:OPENING], MOST_READ, "hybrid")
    return {passage.document_id for passage in found.passages}


def _words(text: str) -> list[str]:
    return _WORD.findall(unicodedata.normalize("NFC", text).casefold())
