"""Works out what a document is from its blocks."""

import logging
from collections.abc import Sequence
from pathlib import PurePosixPath

from rag.library.about.contracts import contract
from rag.library.about.general import SHEETS, SLIDES, general
from rag.library.about.mail import mail
from rag.library.about.opening import Opening
from rag.library.about.papers import paper
from rag.library.about.reports import earnings_release, filing
from rag.library.about.saved_answers import saved_answer
from rag.reading.blocks import Block
from rag.text.language import is_english
from rag.types import About

log = logging.getLogger(__name__)

ABOUT_VERSION = 3  # raise it when the same text gives another result: stored ones are then redone
RECORDING = "recording"  # the kind of subtitles too
SAMPLES = 20
FEWEST_LETTERS = 40  # to tell one foreign language from another


def recognise(blocks: Sequence[Block], pages: int, name: str) -> About:
    """Only the ending of `name` counts, since the same content may have other names."""
    if not blocks:
        return About()
    opening = Opening(blocks, pages, PurePosixPath(name).suffix.lower())
    kinds = () if opening.suffix in SHEETS | SLIDES else (mail, filing, earnings_release, paper, contract)
    about = (
        (About(kind=RECORDING) if blocks[0].seconds else None)  # its first words are no title
        or saved_answer(blocks)
        or next(filter(None, (kind(opening) for kind in kinds)), None)
        or general(opening)
    )
    about.language = _language(blocks)
    return about


def about_columns(blocks: Sequence[Block], pages: int, name: str) -> dict[str, object]:
    """For a content's row. A document is of use without them, so a fault here fails no upload."""
    try:
        about = recognise(blocks, pages, name)
    except Exception:
        log.exception("What a document is could not be worked out")
        about = About()
    return {"about": about.model_dump_json(exclude_defaults=True), "about_version": ABOUT_VERSION}


def _language(blocks: Sequence[Block]) -> str | None:
    prose = [block for block in blocks if block.kind == "paragraph" and len(block.text) > 80]
    chosen = prose or [block for block in blocks if block.kind != "code"]
    chosen = chosen[:: len(chosen) // SAMPLES + 1]
    sample = " ".join(block.text[: 2000 // len(chosen)] for block in chosen)
    english = is_english(sample)
    if english is not False or sum(map(str.isalpha, sample)) < FEWEST_LETTERS:
        return "en" if english else None
    import py3langid  # its model takes 80 MB, which an English library is spared

    code = str(py3langid.classify(sample)[0])
    return {"wuu": "zh", "yue": "zh", "ary": "ar", "arz": "ar", "zxx": None}.get(code, code)
