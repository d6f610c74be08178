"""Watches, across restarts and restores, and who may have one."""

import shutil

import pytest

from rag.errors import Forbidden, InvalidInput, NotFound
from rag.library.backups import Backups
from rag.services import Services
from rag.types import LOCAL_USER, User
from tests.support.waiting import eventually
from ui.web.panels.library import FolderActions

FILES = {"a.txt": "Ferries sail at six.", "b.txt": "Bees swarm in May."}


def test_a_watch_resumes_and_a_restored_one_deletes_nothing(settings, encoders, synced, tmp_path):
    with Services(settings, encoders) as services:
        folder = synced(services, tmp_path / "papers")
        services.folders.set_watched(LOCAL_USER, folder.id, True)
    folder.write(FILES)
    with Services(settings, encoders) as folder.services:
        folder.services.folders.watch()
        eventually(lambda: folder.texts() == FILES)
        folder.move("b.txt", "c.txt")
        eventually(lambda: "c.txt" in folder.ids())
        texts = folder.texts()
        folder.services.backups.write(LOCAL_USER, tmp_path / "backup.zip")

    # The other machine has a folder at that path, with an older file and without the other.
    elsewhere = settings.model_copy(update={"data_dir": tmp_path / "elsewhere"})
    Backups(elsewhere).restore(LOCAL_USER, tmp_path / "backup.zip")
    folder.path.rename(tmp_path / "first machine")
    folder.write({"a.txt": "An older timetable."})
    with Services(elsewhere, encoders) as folder.services:
        folder.services.folders.watch()
        assert "not the folder" in eventually(lambda: folder.services.folders.listed(LOCAL_USER)[0].problem)
        assert folder.texts() == texts
        shutil.copytree(tmp_path / "first machine", folder.path, dirs_exist_ok=True)
        eventually(lambda: not folder.services.folders.listed(LOCAL_USER)[0].problem)
        assert (folder.sync(), folder.texts()) == (set(), texts)


def test_folders_are_for_administrators_who_may_write(services, synced, tmp_path):
    catalog, folders = services.library._catalog, services.folders
    for name in ("ada", "bob"):
        catalog.accounts.add(name, "no hash", True, LOCAL_USER.id)
    bob = User(catalog.accounts.where(name="bob")[0].user_id, "bob", is_admin=True)
    folder = synced(services, tmp_path / "papers", "Work")
    work, path = services.library.collection_id(LOCAL_USER, "Work"), str(folder.path)
    operations = [
        lambda user: folders.add(user, path, "ada/Work"),
        lambda user: folders.sync(user, folder.id),
        lambda user: folders.set_watched(user, folder.id, True),
        lambda user: folders.remove(user, folder.id),
    ]
    for may_write, user, refusal in [
        (None, bob, NotFound),
        (False, bob, Forbidden),
        (True, User(bob.id), Forbidden),
    ]:
        catalog.collections.share(work, bob.id, may_write)
        for operation in operations:
            with pytest.raises(refusal) as refused:
                operation(user)
            assert path not in refused.value.message
        if user.is_admin:
            assert folders.listed(user) == []
    with pytest.raises(Forbidden):
        folders.listed(User(bob.id))
    assert "papers" not in str(FolderActions(services).list_folders(User(bob.id), "ada/Work"))
    assert "papers" in FolderActions(services).list_folders(bob, "ada/Work")["html"]

    def stopped():
        return next((each.problem for each in folders.listed(LOCAL_USER) if not each.watched), None)

    folders.watch()
    folders.set_watched(bob, folder.id, True)
    folder.write(FILES)
    eventually(lambda: folder.texts() == FILES)
    catalog.accounts.change(bob.id, is_admin=False)
    assert "no administrator" in eventually(stopped)

    catalog.accounts.change(bob.id, is_admin=True)
    folders.set_watched(bob, folder.id, True)
    catalog.collections.share(work, bob.id, None)
    assert "may no longer write" in eventually(stopped)
    assert [each.collection for each in folders.listed(bob)] == [None]
    folders.remove(bob, folder.id)
    assert (folders.listed(LOCAL_USER), folder.texts()) == ([], FILES)


def test_a_bad_path_is_refused_and_makes_no_collection(shared, tmp_path):
    (tmp_path / "file").touch()
    (tmp_path / "link").symlink_to(shared.settings.data_dir)
    causes = {
        tmp_path / "nothing": "There is no folder",
        tmp_path / "file": "is not a folder",
        tmp_path / "link" / "originals": "Footnote's own",
        "papers": "full path",
        "": "full path",
        "/a\0b": "cannot be used",
        "/a\udcff": "cannot be used",
    }
    for path, cause in causes.items():
        with pytest.raises(InvalidInput, match=cause):
            shared.folders.add(LOCAL_USER, str(path), "Never")
    assert "Never" not in [each.name for each in shared.library.collections(LOCAL_USER)]


def test_a_folder_follows_its_collection_to_a_new_name(folder):
    folder.collection = folder.services.library.rename_collection(LOCAL_USER, folder.collection, "Renamed")
    folder.sync(FILES)
    assert (folder.texts(), folder.report.folder.collection) == (FILES, "Renamed")
