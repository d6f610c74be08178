import pytest

from rag.errors import InvalidInput
from rag.evaluation import questions
from rag.evaluation.types import EvidenceLabel

GOOD = '{"id": "a", "question": "Fee?", "answers": [12], "meta": {"type": "x"}}\n'


def test_json_lines_are_read():
    (case,) = questions.read("q.jsonl", f"\ufeff{GOOD}\n".encode())
    assert (case.id, case.question, case.answers) == ("a", "Fee?", ["12"])


def test_a_spreadsheets_csv_is_read():
    text = (
        'Question;Answers;File;Page;Answerable\r\n"Fee;\nplease?";$12|twelve;a\\b.pdf;3;\r\nMoon?;;;;no\r\n'
    )
    fee, moon = questions.read("q.CSV", text.encode("utf-16"))
    assert (fee.question, fee.answers) == ("Fee;\nplease?", ["$12", "twelve"])
    assert fee.evidence == [EvidenceLabel(file="a/b.pdf", page=3)]
    assert (moon.id, moon.answerable) == ("line-4", False)


def test_columns_pages_and_absent_answers_may_be_written_as_people_write_them():
    text = "Query,Expected answer,Source_file,Page no.\nFee?,$12,a.pdf,p. 3\nMoon?,Not in the documents.,,\n"
    fee, moon = questions.read("q.csv", text.encode())
    assert (fee.answers, fee.evidence) == (["$12"], [EvidenceLabel(file="a.pdf", page=3)])
    assert (moon.answers, moon.answerable) == ([], False)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("q.json", '[\n {"question": "Fee, in all?"},\n {"question": "Moon?"}\n]'),
        ("q.json", '{"questions": ["Fee, in all?", "Moon?"]}'),
        ("q.txt", '```json\n["Fee, in all?", "Moon?"]\n```\n'),
        ("q.txt", "1. Fee, in all?\r\n\r\n2. Moon?\r\n"),
        ("q.csv", '"Fee, in all?"\nMoon?\n'),
        ("q.csv", 'question,answer,\n"Fee, in all?",,\nMoon?,,\n'),
        ("q.txt", "My set\n\nQuestion\tAnswer\nFee, in all?\t\nMoon?\t\n"),
    ],
)
def test_arrays_lists_and_untidy_tables_are_read(name, text):
    assert [each.question for each in questions.read(name, text.encode())] == ["Fee, in all?", "Moon?"]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("q.jsonl", GOOD + "\n{oops", "line 3: It is not JSON"),
        ("q.jsonl", GOOD + "[1]", "line 2: Each line must be one JSON object"),
        ("q.jsonl", GOOD * 2, "line 2: The id “a”"),
        ("q.jsonl", '{"answers": []}', "line 1: It needs a question"),
        ("q.jsonl", '{"question": " "}', "line 1: The question is empty"),
        ("q.jsonl", '{"question": "Q", "anwsers": []}', "line 1: There is no field “anwsers”"),
        ("q.jsonl", '{"question": "Q", "answer": "A", "answerable": false}', "line 1: It has an answer"),
        ("q.jsonl", '{"question": "Q", "answer": "\\ud800"}', "line 1"),
        ("q.jsonl", "\n", "has 0 questions"),
        ("q.json", '[{"question": "Q"}, 7]', "item 2: Each question must be"),
        ("q.csv", "question,answer,\nQ,1,000", "line 2: It has more cells"),
        ("q.csv", "prompt,answer\nQ,A", "line 1: The first row"),
        ("q.csv", "question,answer\nQ,A\nQ,1,000", "line 3: It has more cells"),
        ("q.csv", 'question\nQ\n"open', "line 3: It is not CSV"),
        ("q.csv", "question,file,page\nQ,a.pdf,two", "line 2: The page must be one number"),
        ("q.csv", "question\nQ\nCaf\udce9?", "line 3: It is not UTF-8"),
    ],
)
def test_a_bad_file_names_its_line_and_the_cause(name, text, message):
    with pytest.raises(InvalidInput, match=message):
        questions.read(name, text.encode(errors="surrogateescape"))
