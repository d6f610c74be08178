import json
from email.message import EmailMessage

import pytest

from rag.library import selections
from rag.library.overview import Overview, overview_of
from rag.types import LOCAL_USER, Column, Filters, Question
from tests.support.files import zipped
from tests.support.waiting import eventually
from ui.web.panels import library as panel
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
        ticks.choices = ticks.followed(overview_of(services.library, LOCAL_USER, None))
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
        ticks.choices = ticks.followed(
            overview_of(services.library, LOCAL_USER, None)
        )  # as the page's next look does


@pytest.mark.parametrize("seen_between", [False, True])
def test_an_unticked_file_stays_out_when_it_is_saved_with_a_backup(
    services, add, records, searched, seen_between
):
    add("notes.txt", "A note.")
    diary = add("diary.txt", "A secret.")
    ticks = Ticks(choices=[Tick.of(records()["diary.txt"], False)])
    services.library.rename(LOCAL_USER, diary.id, "diary.bak.txt")
    if seen_between:
        ticks.choices = ticks.followed(overview_of(services.library, LOCAL_USER, None))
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


def test_many_that_match_are_one_choice_which_follows_them(services, add, records, searched, monkeypatch):
    monkeypatch.setattr(panel, "ROWS_A_PAGE", 2)
    monkeypatch.setattr(selections, "MOST_KEPT", 1)
    for name in ("staff/ada.txt", "staff/bo.txt", "staff/cy.txt", "menu.txt"):
        collection = add(name, f"The text of {name}.").collection
    add("copy.txt", "The text of staff/ada.txt.")
    add("staff/old.zip", zipped({"di.txt": "Di has left."}))
    library, actions = services.library, panel.LibraryActions(services)

    def tick(ticks, search, ticked):
        made = actions.tick_matching(LOCAL_USER, collection, search, False, ticks, ticked)
        assert len(made) == 1
        return Ticks(all=ticks.all, choices=[*ticks.choices, Tick(**made[0])])

    off = tick(Ticks(), "STAFF/", False)
    on = tick(off.model_copy(update={"all": False}), "staff/", True)
    staff = {name for name in records() if name.startswith("staff/")}
    assert (searched(off), searched(on)) == ({"menu.txt", "copy.txt"}, staff)
    assert "ada.txt" not in services.preferences.get(LOCAL_USER.id, off.choices[0].id)

    library.rename(LOCAL_USER, records()["staff/ada.txt"].id, "people/ada.txt")
    add("staff/bo.txt", "Bo's second text.")
    add("people/bo.txt", "Bo's second text.")
    library.remove(LOCAL_USER, records()["staff/bo.txt"].id)  # which is how a synced file moves
    add("staff/new.txt", "It came after the click.")
    lost = records()["staff/cy.txt"]
    library.remove(LOCAL_USER, lost.id)
    stored = services.preferences.get(LOCAL_USER.id, off.choices[0].id)
    traces = *map(selections.name_digest, ("staff/bo.txt", lost.name)), lost.sha256[:16], lost.id
    assert not [each for each in traces if each in stored]
    add("staff/cy.txt", "A newer text.")
    add("staff/old.zip", zipped({"di.txt": "Di has left.", "ed.txt": "So has Ed."}))
    eventually(lambda: "staff/old.zip/ed.txt" in records())
    assert searched(off) == {"menu.txt", "copy.txt", "staff/new.txt"}
    assert searched(on) == {"people/ada.txt", *(name for name in records() if ".zip" in name)}

    # The oldest make way, and a tab that still holds one lets nothing in by it.
    kept = tick(Ticks(), ".txt", False).choices[0].id
    assert json.loads(services.preferences.get(LOCAL_USER.id, selections.KEYS)) == [kept]
    library.selections = selections.Selections(services.preferences)  # as after a restart
    assert searched(off) == searched(on) == set()


def test_an_overview_that_was_kept_up_is_as_one_made_anew(services, add, records):
    library = services.library
    add("notes.txt", "A note.")
    for change in (
        lambda: add("broken.pdf", b"%PDF-1.7 and nothing more"),
        lambda: add("pack.zip", zipped({"tides.txt": "High tide is at noon."})),
        lambda: library.rename(LOCAL_USER, records()["pack.zip"].id, "a.tar"),
        lambda: library.correct(LOCAL_USER, records()["notes.txt"].id, {"title": "Élan"}),
        lambda: add("broken.pdf", "Now it is text."),
        lambda: library.remove(LOCAL_USER, records()["a.tar"].id),
    ):
        before = overview_of(library, LOCAL_USER, None)
        change()
        now = library.scope(LOCAL_USER, None)
        assert vars(before) != vars(before.updated(now)) == vars(Overview().updated(now))


def test_the_name_of_a_removed_copy_leaves_the_memory(services, add):
    add("note.txt", "A note.")
    copy = add("marrow.txt", "A note.")
    services.library.scope(LOCAL_USER, None)
    services.library.remove(LOCAL_USER, copy.id)
    kept = services.library._catalog.documents._listed.values()
    assert "marrow.txt" not in [record.name for each in kept for record in each.records]
