"""Two documents, questions on them, and a scripted model that knows the answers."""

from rag.evaluation.types import Case, EvidenceLabel
from rag.jobs import UNFINISHED
from rag.types import LOCAL_USER
from tests.support.waiting import eventually

FEE = "A mooring at Quillhaven costs $12 a night."
HIVES = "The hives are inspected every ninth day in summer."
MOORING, BEES = f"# Moorings\n\n{FEE}\n", f"{HIVES}\n"
CASES = [
    Case(
        id="fee",
        question="What does a mooring cost?",
        answers=["$12"],
        evidence=[EvidenceLabel(file="mooring.md", text=FEE)],
    ),
    Case(
        id="hives",
        question="How often are the hives inspected?",
        answers=["every ninth day"],
        evidence=[EvidenceLabel(file="bees.txt", text=HIVES)],
    ),
]


def knowing(request):
    return FEE if CASES[0].question in request["messages"][-1]["content"] else HIVES


def ended(evaluations, run):
    # The bare record: working out the figures at each look would slow the run down.
    eventually(lambda: evaluations.record(LOCAL_USER, run.id).status not in UNFINISHED)
    return evaluations.run(LOCAL_USER, run.id)


def files_holding(folder, text):
    return [file.name for file in folder.rglob("*") if file.is_file() and text.encode() in file.read_bytes()]
