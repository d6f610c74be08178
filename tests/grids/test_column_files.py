import pytest

from rag.errors import InvalidInput
from rag.grids.column_files import read_columns

EXPECTED = [("Café", "What is the rent, in €?", "money", []), ("", "Who repairs?", "choice", ["Us", "Them"])]
LISTED = '{"name": "Café", "question": "What is the rent, in €?", "type": "money"}'


@pytest.mark.parametrize(
    ("name", "text", "encoding"),
    [
        (
            "a.csv",
            "name,question,type,choices,owner\n"
            'Café,"What is the rent, in €?",money,,Al\n,Who repairs?,,"Us, Them"',
            "utf-8-sig",
        ),
        (
            "A.CSV",
            "Leases;;;\r\n\r\nColumn;Question ;Type;Options\r\nCafé;What is the rent, in €?;Currency;\r\n"
            ";;;\r\n;Who repairs?;Choice;Us|Them\r\n",
            "cp1252",
        ),
        (
            "a.txt",
            "Name\tQuestion\tType\tChoices\nCafé\tWhat is the rent, in €?\tmoney\n\tWho repairs?\t\tUs; Them",
            "utf-16",
        ),
        ("a.json", f'[{LISTED}, {{"question": "Who repairs?", "choices": ["Us", "Them"]}}]', "utf-8"),
        (
            "a.toml",
            f'columns = [{LISTED.replace(": ", " = ")}, {{question = "Who repairs?", choices = "Us|Them"}}]',
            "utf-8",
        ),
    ],
)
def test_the_same_columns_however_they_are_saved(name, text, encoding):
    columns = read_columns(name, text.encode(encoding))
    assert [(each.name, each.question, each.type, each.choices) for each in columns] == EXPECTED


def test_a_list_of_questions():
    columns = read_columns("a.txt", b"# Leases\n1. Who pays, and when?\n\n- Is it signed?\n")
    assert [each.question for each in columns] == ["Who pays, and when?", "Is it signed?"]


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.xlsx", b"PK", "Save it as .csv"),
        ("a.txt", b"", "holds no columns"),
        ("a.csv", b"Rent,What is the rent?", "needs a row of headings"),
        ("a.csv", b"name,question,type\nA,Why?,text\nB,When?,when", "row 3: There is no type “when”"),
        ("a.csv", b"name,question,typ\nA,When?,date", "no field “typ”"),
        ("a.csv", b"name,question\nA,Who pays, and when?", "Put text with commas in quotes"),
        ("a.json", b'[{"name": "A"}]', "column 1: It has no question"),
        ("a.json", b'[{"question": "A?", "choices": [1, 2]}]', "choices cannot be 1"),
        ("a.toml", b"columns = [", "not TOML"),
    ],
)
def test_a_fault_is_named_with_its_place(name, data, cause):
    with pytest.raises(InvalidInput, match=cause):
        read_columns(name, data)
