"""A Python user's own steps in the ingestion pipeline."""

import io
import re
import sys
import zipfile

import pytest
from llama_index.core.node_parser import SentenceSplitter
from llama_index.core.schema import TextNode, TransformComponent

from rag import Footnote, FootnoteError, footnote
from rag.reading.blocks import Block, Reading
from rag.reading.worker import ReaderProcess
from rag.services import Services
from rag.types import LOCAL_USER
from tests.support.pdfs import make_pdf
from tests.support.waiting import settled

NOTES = """# Harbour office

The harbour master is Ingrid Vasquez. Her telephone number is 555-0142. She answers until noon.

# Mooring fees

A berth costs 40 euros a night. Electricity is included in that price.
"""
BOATS = "Boat,Owner,Fee\n" + "".join(f"Boat {n},Ingrid Vasquez,{n}\n" for n in range(1, 201))


class Redact(TransformComponent):
    pattern: str

    def __call__(self, nodes, **kwargs):
        for node in nodes:
            node.text = re.sub(self.pattern, "[removed from the record]", node.text)
            node.metadata["section"] = re.sub(self.pattern, "[removed]", node.metadata["section"])
        return nodes


PHONES = Redact(pattern=r"555-\d{4}")


def drop_fees(nodes):
    return (node for node in nodes if "costs" not in node.text)


@pytest.fixture
def start(settings, encoders, monkeypatch):
    monkeypatch.setattr(footnote, "Services", lambda given, **rest: Services(given, encoders, **rest))
    return lambda *steps: Footnote(settings.model_copy(update={"chunk_size": 200}), transformations=steps)


@pytest.fixture
def file(tmp_path):
    def file(text=NOTES, name="notes.md"):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return file


def found(library, query="telephone number and berth"):
    return " ".join(passage.text for passage in library.search(query))


def test_redacted_text_is_not_found_cited_or_outlined(start, file):
    with start(PHONES, Redact(pattern="Mooring")) as library:
        (document,) = library.ingest(file())
        assert (document.status, document.warnings) == ("ready", [])
        assert "555" not in found(library, "555-0142")
        answer = library.ask("What is the harbour master's telephone number?")
        assert "number is [removed from the record]" in answer.sources[0].text
        assert answer.sources[0].section == "Harbour office"
        for said in (answer, library.ask("Summarise notes.md"), library.ask("What does a berth cost?")):
            assert said.sources and not re.search("555-|Mooring", said.model_dump_json())


@pytest.mark.parametrize("overlap", [0, 60])
@pytest.mark.parametrize(
    "step", [Redact(pattern="Ingrid"), drop_fees, SentenceSplitter(chunk_size=20, chunk_overlap=0)]
)
def test_each_passage_has_its_place_in_the_transformed_text(settings, encoders, step, overlap):
    settings = settings.model_copy(update={"chunk_size": 120, "chunk_overlap": overlap})
    text = NOTES + "\n| Boat | Owner |\n|-|-|\n" + "| Tern | Ingrid Vasquez |\n" * 12
    with Services(settings, encoders, [step]) as services:
        added = services.library.add(LOCAL_USER, "notes.md", io.BytesIO(text.encode()))
        settled(services, added.id)
        text = services.library.reading(LOCAL_USER, added.id).text
        passages = services.library.passages(LOCAL_USER, added.id)
        assert len(passages) > 2 and passages[-1].end == len(text)
        assert all(
            each.start < each.end and each.text.endswith(text[each.start : each.end]) for each in passages
        )


def test_a_table_is_calculated_over_as_it_was_transformed(start, file):
    with start() as library:
        library.ingest(file(BOATS, "boats.csv"))
    with start(Redact(pattern="Ingrid Vasquez|^Boat(?= \\|)")) as library:
        assert "Ingrid" in library.ask("What is the total fee by owner?").answer
        library.reindex()
        assert "20,100" in library.ask("What is the total fee?").answer
        grouped = library.ask("What is the total fee by owner?")
        assert grouped.route == "table" and "removed from the record" in grouped.answer
        assert "Ingrid" not in grouped.model_dump_json()


def test_a_table_that_loses_its_lines_is_not_summed_in_part(start, file):
    def join_one(nodes):
        nodes[1].text = nodes[1].text.replace("\n", "; ")
        return nodes

    with start(join_one) as library:
        (document,) = library.ingest(file(BOATS, "boats.csv"))
        assert "only searched as text" in document.warnings[0]
        assert library.ask("What is the total fee?").route != "table"


def test_a_stock_splitter_keeps_the_pages(start, tmp_path):
    pages = ["The ferry leaves at noon.", "Tickets cost nine euros. Dogs travel free on every crossing."]
    with start(SentenceSplitter(chunk_size=10, chunk_overlap=0)) as library:
        library.ingest(make_pdf(tmp_path / "ferry.pdf", pages))
        source = library.ask("Do dogs travel free?").sources[0]
        assert (source.pages, library.documents()[0].passages) == ([2], 3)
        assert "Dogs travel free on every crossing." in source.text


def test_nodes_can_be_dropped_and_added(start, file):
    with start(drop_fees, lambda nodes: [*nodes, TextNode(text="The crane lifts nine tonnes.")]) as library:
        library.ingest(file())
        assert "40 euros" not in found(library)
        assert "nine tonnes" in library.ask("How much does the crane lift?").answer


def test_a_document_of_which_nothing_is_left_replaces_its_earlier_version(start, file):
    with start(drop_fees) as library:
        library.ingest(file())
        (document,) = library.ingest(file("A berth costs 50 euros."))
        assert (document.status, document.passages) == ("ready", 0)
        assert document.warnings == [
            "The transformations left none of its text.",
            "It replaced a different file of this name.",
        ]
        assert found(library) == "" and not library.ask("Summarise notes.md").sources


def test_metadata_is_searched_and_what_is_not_kept_is_said(start, file):
    def annotate(nodes):
        if nodes[0].metadata["file_name"] != "notes.md":
            return nodes
        nodes[1].metadata |= {"topic": "zeppelins", "owner": "me"}
        nodes[1].excluded_embed_metadata_keys.append("owner")
        nodes[0].embedding, nodes[0].metadata["summary"] = [1.0], "A long way round. " * 300
        return nodes

    with start(annotate) as library:
        document, _ = library.ingest(file(), file("Gulls fly over the bay.", "sky.md"))
        assert "Mooring fees" in library.search("zeppelins")[0].text
        metadata, embeddings, length = document.warnings
        assert "not kept: owner." in metadata and "embeddings" in embeddings and "too long" in length


def raises(nodes):
    if nodes[0].metadata["file_name"] == "bad.md":
        raise ValueError("no such berth\0")
    return nodes


def exits(nodes):
    return sys.exit(2) if nodes[0].metadata["file_name"] == "bad.md" else nodes


def forgets(nodes):
    return None if nodes[0].metadata["file_name"] == "bad.md" else nodes


@pytest.mark.parametrize(
    ("step", "error"),
    [
        (raises, "“raises” failed (ValueError: no such berth"),
        (exits, "“exits” failed (SystemExit"),
        (forgets, "“forgets” must return a list"),
    ],
)
def test_a_failure_fails_only_that_document(start, file, step, error):
    with start(step) as library:
        bad, good = library.ingest(file("The crane is broken.", "bad.md"), file())
        assert (bad.status, good.status) == ("failed", "ready") and error in bad.error
        assert "crane" not in found(library, "crane")
    with start() as library:
        assert [document.status for document in library.reindex()] == ["ready", "ready"]


def test_what_is_no_transformation_is_refused(start):
    with pytest.raises(FootnoteError, match="a function or a TransformComponent"):
        start(Redact)
    start().close()  # the data folder was released


def test_a_reindex_starts_from_the_text_as_it_was_read(start, file, monkeypatch):
    with start(PHONES, drop_fees) as library:
        library.ingest(file())
    monkeypatch.setattr(ReaderProcess, "read", None)
    with start(Redact(pattern=PHONES.pattern), drop_fees) as library:
        assert library.documents()[0].warnings == []
    with start() as library:
        assert "transformations" in library.ingest(file())[0].warnings[0] and "555" not in found(library)
    with start(Redact(pattern="Ingrid"), drop_fees) as library:
        assert library.reindex()[0].warnings == []
        assert "555-0142" in found(library) and "Ingrid" not in found(library)


def test_a_function_is_known_by_the_values_that_it_names(start, file):
    def without(words):
        return lambda nodes: [node for node in nodes if words.isdisjoint(node.text.split())]

    with start(without({"berth", "crane"})) as library:
        library.ingest(file())
    for words, warnings in (({"crane", "berth"}, 0), ({"crane"}, 1)):
        with start(without(words)) as library:
            assert len(library.documents()[0].warnings) == warnings


def test_ingesting_a_known_archive_again_transforms_its_members(start, tmp_path):
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        archive.writestr("notes.md", NOTES)
    for steps in ([], [PHONES]):
        with start(*steps) as library:
            assert [each.warnings for each in library.ingest(tmp_path / "all.zip")] == [[], []]
            assert ("555" in found(library)) == (not steps)


def test_scanned_pages_are_transformed_once(start, file, monkeypatch):
    def stamp(nodes):
        return [node.model_copy(update={"text": f"Seen: {node.text}"}) for node in nodes]

    typed = [Block("The ferry leaves at noon.", page=1)]
    monkeypatch.setattr(ReaderProcess, "read", lambda *_: Reading(typed, pages=2, scans=[2]))
    monkeypatch.setattr(ReaderProcess, "recognize", lambda *_: Reading([Block("Dogs travel free.", page=2)]))
    with start(stamp) as library:
        library.ingest(file())
        assert found(library, "ferry") == "Seen: The ferry leaves at noon. Seen: Dogs travel free."


def test_ingest_says_when_it_replaced_a_file(start, tmp_path):
    with start() as library:
        for text, warnings in ((NOTES, 0), (NOTES, 0), ("Other notes.", 1)):
            (tmp_path / "notes.md").write_text(text)
            said = library.ingest(tmp_path / "notes.md")[0].warnings
            assert said == ["It replaced a different file of this name."] * warnings
