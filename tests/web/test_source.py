import io
import zipfile

from selectolax.lexbor import LexborHTMLParser

from rag.library.viewing.viewer import Place
from rag.types import LOCAL_USER, Source
from tests.support.sources import sources_of
from tests.support.waiting import settled
from ui.web.panels.library import LibraryActions
from ui.web.panels.source import PASSAGES_AT_ONCE, SourceActions
from ui.web.templating import render


def texts(reply, selector):
    return [node.text().strip() for node in LexborHTMLParser(reply["html"]).css(selector)]


def test_a_passage_outlives_a_change_to_its_file(services, add):
    document = add("fees.txt", "The fee is $5.")
    source = Source(n=1, **dict(services.library.passages(LOCAL_USER, document.id)[0]))
    assert texts(SourceActions(services).show_source(LOCAL_USER, source, []), ".note") == []
    add("fees.txt", "The fee is $6.")
    reply = SourceActions(services).show_source(LOCAL_USER, source, [(11, 13)])
    assert "has changed" in texts(reply, ".note")[0]
    assert (texts(reply, ".passage"), texts(reply, "mark")) == (["The fee is $5."], ["$5"])


def test_a_quote_that_is_not_found_on_its_page_is_shown_in_words():
    place = Place("same", [], ["The fee is <b>$5."], page=1, pages=1)
    reply = {
        "html": render(
            "source_passage.html", source=sources_of("x")[0], place=place, doubt=None, is_operand=False
        )
    }
    assert "could not be located" in texts(reply, ".note")[0]
    assert texts(reply, ".quote") == place.quote


def test_a_long_document_is_paged_and_every_passage_is_shown_once(services, add):
    parts = [f"# Part {n}\n\n" + f"Tide table {n} is kept in the office. " * 12 for n in range(30)]
    document = add("long.md", "\n\n".join(parts))
    replies = [
        SourceActions(services).show_document(LOCAL_USER, document.id, n) for n in (0, PASSAGES_AT_ONCE)
    ]
    numbers = [number for reply in replies for number in texts(reply, "section b")]
    assert numbers == [str(n + 1) for n in range(document.passages)]
    assert len(texts(replies[0], "section")) == PASSAGES_AT_ONCE


def test_an_archives_files_stand_under_it(services, add):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr("deep/tides.txt", "High tide is at noon.")
    parent = add("pack.zip", packed.getvalue())
    add("pack.zip notes.txt", "A note.")
    listed = LibraryActions(services).list_documents(LOCAL_USER, parent.collection, "", False, 1, [])["rows"]
    assert texts(listed, ".name") == ["pack.zip", "tides.txt", "pack.zip notes.txt"]
    assert texts(listed, ".member .detail")[0].startswith("deep · ")

    (member,) = [d for d in services.library.documents(LOCAL_USER) if d.parent_id]
    settled(services, member.id)
    show = SourceActions(services).show_document
    assert texts(show(LOCAL_USER, parent.id, 0), ".members button") == ["deep/tides.txt"]
    assert texts(show(LOCAL_USER, member.id, 0), ".link, .passage") == ["pack.zip", "High tide is at noon."]
