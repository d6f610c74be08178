"""A floor under search and declining, on a small model-written and model-labelled set."""

from pathlib import Path

import pytest

from rag.services import Services
from rag.settings import Settings
from rag.types import LOCAL_USER
from tests.support.waiting import settled

ANSWERABLE = {
    "Can I get my money back for a ticket?": "full refund",
    "May I bring my pet on board?": "Dogs travel free",
    "What do passengers get when the boat is late?": "meal voucher",
    "What does a tall van pay?": "lorry fare",
    "What does 14.3(b) say?": "fraud",
    "ISO 27001": "three years",
    "ISO 9001": "outside auditor",
    "Which country's law applies to the contract?": "Scotland",
    "How much was spent on ships, by the cash flow statement?": "(640)",
    "How large is the company's workforce?": "212 people",
    "Why are hives given syrup?": "starve",
    "How do you get rid of mites?": "oxalic",
    "Wo kann ich das Fahrrad abstellen?": "Keller",
    "访客什么时候必须离开？": "十点",
}
OFF_TOPIC = [
    "Who won the football World Cup in 1998?",
    "What is the boiling point of mercury?",
    "When did Napoleon invade Russia?",
    "How do I sort a list in Python?",
    "Wer hat die Relativitätstheorie entwickelt?",
]


@pytest.fixture(scope="module")
def find(tmp_path_factory, encoders):
    settings = Settings(data_dir=tmp_path_factory.mktemp("quality"), chunk_size=200)
    folder = tmp_path_factory.mktemp("documents")
    with Services(settings, encoders) as services:
        for text in ("\n" + Path(__file__).with_name("quality.md").read_text("utf-8")).split("\n# ")[1:]:
            path = folder / f"{text.splitlines()[0]}.md"
            path.write_text(f"# {text}", "utf-8")
            with path.open("rb") as stream:
                settled(services, services.library.add(LOCAL_USER, path.name, stream).id)
        yield lambda question: services.search.within(services.library.scope(LOCAL_USER, None), question, 1)


def test_the_best_passage_holds_the_answer(find):
    missed = [asked for asked, held in ANSWERABLE.items() if held not in find(asked).passages[0].text]
    assert len(missed) <= 1, missed


def test_answerable_questions_are_not_declined(find):
    declined = [asked for asked in ANSWERABLE if not find(asked).relevant]
    assert len(declined) <= 1, declined


def test_questions_on_other_subjects_are_declined(find):
    assert [asked for asked in OFF_TOPIC if find(asked).relevant] == []
