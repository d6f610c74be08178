"""The empty conversation, and the sample documents that it offers."""

from dataclasses import dataclass
from pathlib import Path

from rag.chat.suggestions import suggest_questions
from rag.services import Services
from rag.types import User
from ui.web.bridge import Json
from ui.web.templating import render

SAMPLE_FOLDER = Path(__file__).parent.parent / "samples"
SAMPLE_COLLECTION = "Samples"


@dataclass(frozen=True)
class Sample:
    file: str
    title: str
    question: str


SAMPLES = (
    Sample("Cloudberry Ferries annual report.pdf", "Annual report", "Why did the ferries' fuel costs fall?"),
    Sample("Moonmoth Observatory handbook.md", "Staff handbook", "How many days of paid leave do staff get?"),
    Sample("Teapot Lane Bakery lease.txt", "Shop lease", "How much notice is needed to end the lease early?"),
)


class WelcomeActions:
    def __init__(self, services: Services) -> None:
        self.library = services.library

    def greet(self, user: User, collection: str, documents: int, reading: bool) -> Json:
        samples = SAMPLES if not documents or collection == SAMPLE_COLLECTION else ()
        suggested = [] if samples or reading else suggest_questions(self.library, user, collection)
        values = {"collection": collection, "documents": documents, "samples": samples}
        return {"html": render("greeting.html", suggested=suggested, **values)}

    def add_samples(self, user: User) -> str:
        """They get a collection of their own, so that fiction never turns up in answers about real files."""
        before = {collection.name for collection in self.library.collections(user)}
        for sample in SAMPLES:
            with (SAMPLE_FOLDER / sample.file).open("rb") as stream:
                self.library.add(user, sample.file, stream, SAMPLE_COLLECTION)
        # An unused default collection is listed only while there is no other. Keep it for the user's files.
        for name in before - {collection.name for collection in self.library.collections(user)}:
            self.library.create_collection(user, name)
        return SAMPLE_COLLECTION
