"""Add documents, ask one question, and print the answer with its sources. See docs/python.md for set-up."""

from pathlib import Path
from tempfile import TemporaryDirectory

from rag import Footnote, Settings

SAMPLE = Path(__file__).parent / "sample"

# A temporary data folder leaves your own library alone. LLM_PROVIDER chooses who answers.
with TemporaryDirectory() as folder, Footnote(Settings.from_env(data_dir=folder)) as footnote:
    for document in footnote.ingest(SAMPLE):
        print(f"{document.name}: {document.error or document.status}")

    answer = footnote.ask("How much does membership cost?")
    print(f"\n{answer.answer}\n")
    for source in answer.sources:
        print(f"[{source.n}] {source.place}")
    if answer.notice:
        print(answer.notice)
