"""Reads questions from CSV, JSON, JSON Lines and plain lists, and checks them."""

import csv
import io
import json
import re
from collections.abc import Iterator
from itertools import zip_longest
from pathlib import PurePath
from typing import Any

from pydantic import ValidationError

from rag.errors import InvalidInput
from rag.evaluation.types import MOST_QUESTIONS, Case
from rag.retrieval.search import check_question
from rag.text import names
from rag.text.words import tokens

COLUMNS = ("id", "question", "answer", "answers", "answerable", "file", "page", "text", "evidence", "scope")
FIELDS = (*Case.model_fields, "answer", "meta")
_OTHER_NAMES = {
    "id": "question id, qid, number, no, #",
    "question": "questions, query, question text, user input",
    "answer": "expected answer, expected, expected output, expected response, correct answer, right answer, "
    "reference answer, gold answer, gold, ground truth, ideal answer",
    "answers": "expected answers, correct answers, accepted answers, reference answers, ground truths",
    "answerable": "is answerable, has answer",
    "file": "file name, filename, document, document name, doc, source, source file, source document",
    "page": "pages, page number, page no, slide",
    "text": "quote, excerpt, passage, evidence text, source text",
    "scope": "documents to ask",
    "note": "notes, comment, comments, remark, remarks",
}
_COLUMN_OF = {other: name for name, others in _OTHER_NAMES.items() for other in others.split(", ")}
_PAGE_WORDS = ("", "p", "pp", "pg", "page", "slide")
_ADVICE = {
    "page": "The page must be one number, such as 3.",
    "answerable": "“answerable” must be yes or no.",
    "question": "It needs a question, as text.",
    "answers": "Give one answer as “answer”, or a list of texts as “answers”.",
    "file": "A page or a quote needs the name of its file.",
}
_ABSENT = {"document", "documents", "docs", "found", "stated", "mentioned", "answer", "answerable"}
_AROUND_ABSENT = {"not", "no", "in", "the", "my", "these", "any", "is", "it", "there", "anywhere"}
DELIMITERS = ",;\t|"
MOST_ABOVE = 6  # lines in which the row of names is looked for

_OPENS_JSON = re.compile(r'\{|\[\s*+[{"]')
_FENCE = re.compile(r"^```\w*+$", re.MULTILINE)  # around what a chatbot wrote
_NOT_BLANK = re.compile(r"\S")
_BULLET = re.compile(r"^(?:[-*•]|\d{1,5}[.)])\s++")

Place = int | str  # a line, or an item of an array
Entries = Iterator[tuple[Place, dict[str, Any]]]


class _Fault(Exception):
    def __init__(self, place: Place, cause: str) -> None:
        super().__init__(f"{_called(place)}: {cause}")


def _called(place: Place) -> str:
    return place if isinstance(place, str) else f"line {place}"


def read(name: str, data: bytes) -> list[Case]:
    cases: dict[str, Case] = {}
    try:
        text = io.StringIO(_decoded(data), newline=None).read()  # with one kind of line ending
        text = _FENCE.sub("", text)
        if "\0" in text or text.startswith("%PDF"):
            raise _Fault(1, "It is not text. Save the questions as CSV.")
        for line, fields in _entries(name, text):
            case = _case(line, fields)
            if cases.setdefault(case.id, case) is not case:
                raise _Fault(line, f"The id “{case.id}” has been used before.")
    except _Fault as fault:
        raise InvalidInput(f"{name}, {fault}") from None
    if not 1 <= len(cases) <= MOST_QUESTIONS:
        raise InvalidInput(f"{name} has {len(cases):,} questions. It needs from 1 to {MOST_QUESTIONS:,}.")
    return list(cases.values())


def checked(case: Case) -> Case:
    """With its files named as the library names them."""
    if any(not answer.strip() for answer in case.answers):
        raise InvalidInput("An answer is empty.")
    if case.answers and not case.answerable:
        raise InvalidInput("It has an answer, but is marked as not answerable.")
    if any(label.page is not None and label.page < 1 for label in case.evidence):
        raise InvalidInput("Pages count from 1.")
    if case.scope == []:
        raise InvalidInput("Its scope is empty. Leave it out to ask all documents.")
    try:
        case.model_dump_json()
    except ValueError:
        raise InvalidInput("It holds half a character (a lone surrogate).") from None
    evidence = [each.model_copy(update={"file": names.document_name(each.file)}) for each in case.evidence]
    scope = case.scope and [names.document_name(name) for name in case.scope]
    return case.model_copy(
        update={"question": check_question(case.question), "evidence": evidence, "scope": scope}
    )


def says_absent(expected: str) -> bool:
    """Whether it is a note such as "not in the documents", and no answer."""
    words = set(tokens(expected))
    is_denial = bool(words & {"not", "no"} and words & _ABSENT) and words <= _ABSENT | _AROUND_ABSENT
    return is_denial or words == {"unanswerable"}


def files_of(case: Case) -> set[str]:
    return {label.file for label in case.evidence} | set(case.scope or ())


def _decoded(data: bytes) -> str:
    try:
        return data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
    except UnicodeDecodeError as error:
        raise _Fault(
            data[: error.start].count(b"\n") + 1, "It is not UTF-8. Save the file as UTF-8."
        ) from None


def _entries(name: str, text: str) -> Entries:
    suffix, start = PurePath(name).suffix.lower(), text.lstrip()
    first = start.partition("\n")[0]
    if _OPENS_JSON.match(start) or suffix in (".json", ".jsonl"):
        return _objects(text)
    if _header_of(text):
        return _rows(text)
    # With no row to name them, nothing says what a second column holds.
    if "\t" in first or (suffix in (".csv", ".tsv") and not _is_one_column(text)):
        raise _Fault(1, "The first row must name the columns, and one of them “question”.")
    return _rows(f"question\n{text}", shift=-1) if suffix == ".csv" else _lines(text)


def _lines(text: str) -> Entries:
    for line, written in enumerate(text.split("\n"), start=1):
        if written.strip():
            yield line, {"question": _BULLET.sub("", written.strip())}


def _objects(text: str) -> Entries:
    """JSON Lines, an array, or an object whose "questions" is one, as `rag eval make --json` writes."""
    for line, value in _json_values(text):
        if isinstance(value, dict) and isinstance(value.get("questions"), list):
            value = value["questions"]
        is_array = isinstance(value, list)
        for number, fields in enumerate(value if is_array else [value], start=1):
            place: Place = f"item {number}" if is_array else line
            if isinstance(fields, str):
                fields = {"question": fields}
            if not isinstance(fields, dict):
                raise _Fault(place, "Each question must be one JSON object, or a string.")
            named = {key if key in FIELDS else _column(key): value for key, value in fields.items()}
            if len(named) < len(fields):
                raise _Fault(place, "Two fields mean the same.")
            fields = named
            if unknown := [key for key in fields if key not in FIELDS]:
                raise _Fault(place, f"There is no field “{unknown[0]}”. Put your own under “meta”.")
            yield place, fields


def _json_values(text: str) -> Iterator[tuple[int, Any]]:
    decoder, end, line, counted = json.JSONDecoder(), 0, 1, 0
    while found := _NOT_BLANK.search(text, end):
        line, counted = line + text.count("\n", counted, found.start()), found.start()
        try:
            value, end = decoder.raw_decode(text, found.start())
        except json.JSONDecodeError as error:
            raise _Fault(error.lineno, f"It is not JSON ({error.msg}, column {error.colno}).") from None
        except (RecursionError, ValueError):
            raise _Fault(line, "It is nested too deeply, or has too long a number.") from None
        if isinstance(value, list) and text[: found.start()].strip():
            raise _Fault(line, "Each line must be one JSON object.")
        yield line, value


def _header_of(text: str) -> tuple[int, str] | None:
    """The number of lines above the row that names the columns, such as a title, and its delimiter."""
    for above, written in enumerate(text.split("\n", MOST_ABOVE)[:MOST_ABOVE]):
        delimiter = max(DELIMITERS, key=written.count)
        if "question" in (_column(name) for name in written.split(delimiter)):
            return above, delimiter
    return None


def _column(name: str) -> str:
    name = " ".join(name.strip().strip('"').lower().replace("_", " ").replace("-", " ").split()).rstrip(".:?")
    return _COLUMN_OF.get(name, name)


def _is_one_column(text: str) -> bool:
    try:
        return not any(any(row[1:]) for each in ",;" for row in csv.reader(io.StringIO(text), delimiter=each))
    except csv.Error:
        return False


def _rows(text: str, shift: int = 0) -> Entries:
    above, delimiter = _header_of(text) or (0, ",")
    reader = csv.reader(io.StringIO(text.split("\n", above)[-1]), delimiter=delimiter, strict=True)
    line = shift = shift + above + 1
    try:
        written = [each.strip().lower() for each in next(reader)]
        header = list(map(_column, written))
        named = list(filter(None, header))
        if unknown := [name for name in named if name not in (*COLUMNS, "note")]:
            raise _Fault(line, f"There is no column “{unknown[0]}”. There are {', '.join(COLUMNS)} and note.")
        if twice := [name for name in named if named.count(name) > 1]:
            raise _Fault(line, f"Two columns both mean “{twice[0]}”. Keep one.")
        line = reader.line_num + shift
        for cells in reader:
            row = {name: x.strip() for name, x in zip_longest(header, cells, fillvalue="") if x.strip()}
            if "" in row:
                raise _Fault(
                    line, "It has more cells than the first row names. Put text with commas in quotes."
                )
            if row and [each.strip().lower() for each in cells] != written:  # joined files repeat it
                yield line, _from_row(row)
            line = reader.line_num + shift
    except csv.Error as error:
        raise _Fault(line, f"It is not CSV ({error}).") from None


def _from_row(row: dict[str, str]) -> dict[str, Any]:
    fields: dict[str, Any] = {
        name: row[name] for name in ("id", "question", "answer", "answerable") if name in row
    }
    fields |= {
        name: [each.strip() for each in row[name].split("|")] for name in ("answers", "scope") if name in row
    }
    page = row.get("page", "")
    word = page.rstrip("0123456789")
    if word != page and word.lower().rstrip(". ") in _PAGE_WORDS:
        page = page.removeprefix(word)
    label = {"file": row.get("file"), "page": page, "text": row.get("text") or row.get("evidence")}
    if label := {name: value for name, value in label.items() if value}:
        fields["evidence"] = [label]
    return fields


def _case(line: Place, fields: dict[str, Any]) -> Case:
    if "answer" in fields:
        if "answers" in fields:
            raise _Fault(line, "Give “answer” or “answers”, not both.")
        fields["answers"] = [fields.pop("answer")]
    if isinstance(fields.get("answers"), list):
        fields["answers"] = [str(each) if type(each) in (int, float) else each for each in fields["answers"]]
    fields = {name: value for name, value in fields.items() if value is not None}
    try:
        case = Case.model_validate(fields | {"id": str(fields.get("id", _called(line).replace(" ", "-")))})
        may_be_absent = not case.answerable or ("answerable" not in fields and not case.evidence)
        if may_be_absent and case.answers and all(map(says_absent, case.answers)):
            case = case.model_copy(update={"answers": [], "answerable": False})
        return checked(case)
    except ValidationError as error:
        fault = error.errors()[0]
        field = [each for each in fault["loc"] if isinstance(each, str)][-1]
        raise _Fault(line, _ADVICE.get(field, f"“{field}” cannot be read. {fault['msg']}.")) from None
    except InvalidInput as error:
        raise _Fault(line, error.message) from None
