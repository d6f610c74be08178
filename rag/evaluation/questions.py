"""Reads questions from JSON Lines and CSV, and checks them."""

import csv
import io
import json
from collections.abc import Iterator
from itertools import zip_longest
from typing import Any

from pydantic import ValidationError

from rag.errors import InvalidInput
from rag.evaluation.types import MOST_QUESTIONS, Case
from rag.retrieval.search import check_question
from rag.text import names

COLUMNS = ("id", "question", "answer", "answers", "answerable", "file", "page", "text", "evidence", "scope")
FIELDS = (*Case.model_fields, "answer", "meta")


class _Fault(Exception):
    def __init__(self, line: int, cause: str) -> None:
        super().__init__(f"line {line}: {cause}")


def read(name: str, data: bytes) -> list[Case]:
    cases: dict[str, Case] = {}
    try:
        text = _decoded(data)
        for line, fields in _rows(text) if name.lower().endswith((".csv", ".tsv")) else _objects(text):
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


def files_of(case: Case) -> set[str]:
    return {label.file for label in case.evidence} | set(case.scope or ())


def _decoded(data: bytes) -> str:
    try:
        return data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
    except UnicodeDecodeError as error:
        raise _Fault(
            data[: error.start].count(b"\n") + 1, "It is not UTF-8. Save the file as UTF-8."
        ) from None


def _objects(text: str) -> Iterator[tuple[int, dict[str, Any]]]:
    for line, written in enumerate(text.split("\n"), start=1):  # splitlines() also cuts inside strings
        if not written.strip():
            continue
        try:
            fields = json.loads(written)
        except json.JSONDecodeError as error:
            raise _Fault(line, f"It is not JSON ({error.msg}, column {error.colno}).") from None
        except (RecursionError, ValueError):
            raise _Fault(line, "It is nested too deeply, or has too long a number.") from None
        if not isinstance(fields, dict):
            raise _Fault(line, "Each line must be one JSON object.")
        if unknown := [key for key in fields if key not in FIELDS]:
            raise _Fault(line, f"There is no field “{unknown[0]}”. Put your own under “meta”.")
        yield line, fields


def _rows(text: str) -> Iterator[tuple[int, dict[str, Any]]]:
    delimiter = max(",;\t", key=text.partition("\n")[0].count)
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, strict=True)
    line = 1
    try:
        header = [name.strip().lower() for name in next(reader, [])]
        if "question" not in header:
            raise _Fault(1, "The first row must name the columns, and one of them “question”.")
        if unknown := [name for name in header if name not in (*COLUMNS, "note")]:
            raise _Fault(1, f"There is no column “{unknown[0]}”. There are {', '.join(COLUMNS)} and note.")
        if len(set(header)) < len(header):
            raise _Fault(1, "Two columns have the same name.")
        line = reader.line_num + 1
        for cells in reader:
            if any(cell.strip() for cell in cells[len(header) :]):
                raise _Fault(line, "It has more cells than the first row. Put text with commas in quotes.")
            if row := {
                name: cell.strip() for name, cell in zip_longest(header, cells, fillvalue="") if cell.strip()
            }:
                yield line, _from_row(row)
            line = reader.line_num + 1
    except csv.Error as error:
        raise _Fault(line, f"It is not CSV ({error}).") from None


def _from_row(row: dict[str, str]) -> dict[str, Any]:
    fields: dict[str, Any] = {
        name: row[name] for name in ("id", "question", "answer", "answerable") if name in row
    }
    fields |= {
        name: [each.strip() for each in row[name].split("|")] for name in ("answers", "scope") if name in row
    }
    label = {"file": row.get("file"), "page": row.get("page"), "text": row.get("text") or row.get("evidence")}
    if label := {name: value for name, value in label.items() if value}:
        fields["evidence"] = [label]
    return fields


def _case(line: int, fields: dict[str, Any]) -> Case:
    if "answer" in fields:
        if "answers" in fields:
            raise _Fault(line, "Give “answer” or “answers”, not both.")
        fields["answers"] = [fields.pop("answer")]
    if isinstance(fields.get("answers"), list):
        fields["answers"] = [str(each) if type(each) in (int, float) else each for each in fields["answers"]]
    fields = {name: value for name, value in fields.items() if value is not None}
    try:
        return checked(Case.model_validate(fields | {"id": str(fields.get("id", f"line-{line}"))}))
    except ValidationError as error:
        fault = error.errors()[0]
        raise _Fault(line, f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}.") from None
    except InvalidInput as error:
        raise _Fault(line, error.message) from None
