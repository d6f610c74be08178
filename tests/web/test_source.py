from rag.types import LOCAL_USER, Source
from ui.web.panels.source import SourceActions, to_blocks


def test_rows_become_a_table_whose_empty_cells_keep_their_place():
    table = [["", "2030", "2031"], ["Fuel", "", "7"]]
    assert to_blocks("Costs\n| 2030 | 2031\nFuel |  | 7\nThe end") == ["Costs", table, "The end"]
    assert to_blocks("Home | About\nA sentence.") == ["Home | About", "A sentence."]


def test_a_passage_outlives_a_change_to_its_file(services, add):
    document = add("fees.txt", "The fee is $5.")
    source = Source(n=1, **dict(services.library.passages(LOCAL_USER, document.id)[0]))
    assert "has changed" not in SourceActions(services).show_source(LOCAL_USER, source)["html"]
    add("fees.txt", "The fee is $6.")
    html = SourceActions(services).show_source(LOCAL_USER, source)["html"]
    assert "has changed" in html
    assert "The fee is $5." in html
