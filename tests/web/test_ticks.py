from email.message import EmailMessage

import pytest

from rag.types import LOCAL_USER, Column, Filters, Question
from tests.support.files import zipped
from tests.support.waiting import eventually
from ui.web.panels.grids import GridPlanning
from ui.web.ticks import Tick, Ticks


@pytest.fixture
def records(services):
    def records():
        return {record.name: record for record in services.library.scope(LOCAL_USER, None)}

    return records


@pytest.fixture
def searched(services, records):
    """The names in the scope of a question, as the chat works it out."""

    def searched(ticks):
        asked = ticks.apply(services.library, LOCAL_USER, Question(question="Which?"))
        scope = services.library.scope(LOCAL_USER, None, asked.documents)
        return {record.name for record in scope if record.id not in asked.excluded}

    return searched


def test_a_choice_on_a_container_holds_for_all_that_is_or_comes_to_be_in_it(add, records, searched):
    mail = EmailMessage()
    mail["From"], mail["To"], mail["Subject"] = "a@example.org", "b@example.org", "Wages"
    mail.set_content("See the attachment.")
    mail.add_attachment("The wages are secret.", filename="wages.txt")
    add("notes.txt", "A note.")
    add("pack.zip", zipped({"tides.txt": "High tide is at noon."}))
    off, on = (Tick.of(records()["pack.zip"], ticked) for ticked in (False, True))
    add("pack.zip", zipped({"tides.txt": "High tide is at noon.", "mail.eml": mail.as_bytes()}))
    eventually(lambda: "pack.zip/mail.eml/wages.txt" in records())
    inner, tides = records()["pack.zip/mail.eml"], Tick.of(records()["pack.zip/tides.txt"], True)

    assert searched(Ticks(choices=[off])) == searched(Ticks(choices=[tides, off])) == {"notes.txt"}
    assert searched(Ticks(choices=[off, tides])) == {"notes.txt", tides.name}
    assert searched(Ticks(all=False, choices=[on])) == records().keys() - {"notes.txt"}
    assert searched(Ticks(all=False, choices=[on, Tick.of(inner, False)])) == {"pack.zip", tides.name}
    assert searched(Ticks(choices=[off], filters=Filters(file_types=["txt"]))) == {"notes.txt"}
    assert searched(Ticks(filters=Filters(file_types=["zip"]))) == {"pack.zip"}


def test_an_unticked_file_stays_out_whatever_becomes_of_it(services, add, records, searched):
    add("notes.txt", "A note.")
    diary = add("diary.txt", "A secret.")
    ticks = Ticks(choices=[Tick.of(records()["diary.txt"], False)])

    def moved(old, new, text):
        """As a sync sees a file that is away for a while: removed, and then added."""
        services.library.remove(LOCAL_USER, records()[old].id)
        ticks.choices = ticks.followed(list(records().values()))
        add(new, text)

    for change in (
        lambda: services.library.rename(LOCAL_USER, diary.id, "journal.txt"),
        lambda: add("journal.txt", b"%PDF-1.7 and nothing more"),
        lambda: add("journal.txt", "Another secret."),
        lambda: moved("journal.txt", "old/journal.txt", "Another secret."),
        lambda: moved("old/journal.txt", "old/journal.txt", "A third secret."),
    ):
        change()
        assert (len(records()), searched(ticks)) == (2, {"notes.txt"})
        ticks.choices = ticks.followed(list(records().values()))  # as the page's next look does


@pytest.mark.parametrize("seen_between", [False, True])
def test_an_unticked_file_stays_out_when_it_is_saved_with_a_backup(
    services, add, records, searched, seen_between
):
    add("notes.txt", "A note.")
    diary = add("diary.txt", "A secret.")
    ticks = Ticks(choices=[Tick.of(records()["diary.txt"], False)])
    services.library.rename(LOCAL_USER, diary.id, "diary.bak.txt")
    if seen_between:
        ticks.choices = ticks.followed(list(records().values()))
    add("diary.txt", "A longer secret.")
    assert searched(ticks) == {"notes.txt"}


def test_a_file_that_has_no_box_is_in_no_grid_of_the_ticked(services, add):
    note = add("note.txt", b"The fee is $5.")
    assert add("empty.mp3", b"").status == "failed"

    def rows(**ticks):
        given = note.collection, Ticks(**ticks), [Column(question="Fee")], "quotes", None
        grid = GridPlanning(services).create_grid(LOCAL_USER, "Fees", *given)
        return len(services.grids.get(LOCAL_USER, grid).rows)

    assert (rows(all=True), rows()) == (1, 2)
