import pytest

from rag.text.language import foreign_language, is_english


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("When does the ferry leave?", True),
        ("The Banco de la Nación owns the pier and the café.", True),
        ("The sign says 渡轮, which means ferry.", True),
        ("Wann fährt die Fähre im Winter?", False),
        ("Die Miete beträgt 400 Euro.", False),
        ("¿Cuándo sale el barco?", False),
        ("Le bateau part à midi.", False),
        ("De veerboot is niet op tijd.", False),
        ("Когда отходит паром?", False),
        ("متى تغادر العبارة؟", False),
        ("Larkspur Ferries 的渡轮几点开？", False),
        ("Three months.", None),
        ("Revenue | 1,100 | 1,200", None),
        ("", None),
    ],
)
def test_is_english(text, expected):
    assert is_english(text) is expected


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("¿Cuándo sale el barco?", "Spanish"),
        ("Quel est le montant du loyer ?", "French"),
        ("Quando parte il traghetto per la Sicilia?", "Italian"),
        ("Hoe hoog is de huur van het huis?", "Dutch"),
        ("家賃はいくらですか？", "Japanese"),
        ("متى تغادر العبارة؟", "Arabic"),
        ("Who designed Salamanca?", None),
    ],
)
def test_a_short_questions_language_is_named(question, expected):
    assert foreign_language(question) == expected
