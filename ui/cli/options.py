"""The options and kinds of argument that commands share."""

from argparse import ArgumentParser, ArgumentTypeError, _ActionsContainer
from collections.abc import Callable
from datetime import date
from pathlib import Path

from rag.vendors import QUOTES, VENDORS

# rag/types.py has these too, but is slow to import. A test keeps them equal.
MODES = ("mix", "naive", "hybrid", "local", "global")
ROUTES = ("search", "summary", "outline", "catalog", "table", "calculate", "compare", "rework", "cards")
WAITS = ("quick", "balanced", "thorough")
ABOUT_FIELDS = ("title", "kind", "names", "roles", "date", "period", "language", "thread")


def add_collection(parser: _ActionsContainer) -> None:
    parser.add_argument("--collection", "--index", type=text, metavar="C", help="default: RAG_COLLECTION")


def add_doc(parser: ArgumentParser) -> None:
    help = "only in this document; may be repeated"
    parser.add_argument("--doc", dest="documents", action="append", type=text, metavar="NAME", help=help)


def add_filters(parser: ArgumentParser) -> None:
    help = "only in files with this ending, such as pdf; may be repeated"
    parser.add_argument(
        "--type", dest="file_types", action="extend", type=_endings, metavar="ENDING", help=help
    )
    for option, side in (("from", "after"), ("to", "before")):
        help = f"only in files added on or {side} this day"
        parser.add_argument(f"--{option}", dest=f"added_{option}", type=_day, metavar="YYYY-MM-DD", help=help)


def add_mode(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--mode", type=str.lower, choices=MODES, help="how to search (default: mix, unless promoted)"
    )


def add_model(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--provider", type=str.lower, choices=[*VENDORS, QUOTES], help="default: LLM_PROVIDER"
    )
    parser.add_argument("--model", type=text, help="one of the provider's models")
    parser.add_argument(
        "--wait", type=str.lower, choices=WAITS, help="how much the model may read (default: LLM_WAIT)"
    )


def add_json(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print the HTTP API's JSON")


def path(given: str) -> str:
    if not given:  # an unset shell variable, which would mean the working folder
        raise ArgumentTypeError("it is empty")
    return given


def word_file(given: str) -> str:
    """It is refused before the question is asked, since an answer may take minutes."""
    file = Path(given).expanduser()
    if file.suffix.lower() != ".docx":
        raise ArgumentTypeError(f"{given!r} does not end in .docx")
    if not file.parent.is_dir():
        raise ArgumentTypeError(f"there is no folder {str(file.parent)!r}")
    return str(file)


def text(given: str) -> str:
    if not given.strip():
        raise ArgumentTypeError("it is empty")
    try:
        given.encode()
    except UnicodeEncodeError:
        raise ArgumentTypeError("it is not text in this terminal's encoding") from None
    return given


def _endings(given: str) -> list[str]:
    return [text(ending) for ending in given.split(",")]


def _day(given: str) -> date:
    try:
        return date.fromisoformat(given)
    except ValueError:
        raise ArgumentTypeError(f"{given!r} is not a day such as 2025-03-31") from None


def number(least: int, most: int) -> Callable[[str], int]:
    def parse(given: str) -> int:
        if not (given.isdecimal() and least <= int(given) <= most):
            raise ArgumentTypeError(f"{given!r} is not a number from {least} to {most}")
        return int(given)

    return parse
