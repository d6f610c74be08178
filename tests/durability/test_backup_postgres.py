from pathlib import Path

import pytest
from pydantic import SecretStr

from rag.errors import Conflict
from rag.library.backups import Backups
from rag.services import Services
from rag.types import LOCAL_USER
from storage.errors import StorageError
from tests.durability.libraries import best_match, inventory, put, settle
from tests.support.files import unzipped
from tests.support.postgres import postgres  # noqa: F401


def test_a_library_moves_to_postgresql_and_is_backed_up_there(unpack, settings, encoders, postgres, tmp_path):  # noqa: F811
    held, first, second = unpack(), tmp_path / "first.zip", tmp_path / "second.zip"
    Services(settings, encoders).close()  # or a newer ABOUT_VERSION would change rows between the backups
    Backups(settings).write(LOCAL_USER, first)
    in_place = settings.model_copy(update={"database_url": SecretStr(postgres.new_database())})
    with pytest.raises(StorageError, match="library of its own"):
        Backups(in_place).restore(LOCAL_USER, first)
    served = in_place.model_copy(update={"data_dir": tmp_path / "served"})
    assert Backups(served).restore(LOCAL_USER, first).replaced is None

    with Services(served, encoders) as services:
        assert inventory(services) == held
        services.backups.write(LOCAL_USER, second)
        put(services, "later.txt", "The ferry leaves at six in the morning.")
        settle(services)
        assert best_match(services, "When does the ferry leave?") == "later.txt"
        forgotten = services.forgetting.delete_collection(LOCAL_USER, "Harbour", forget_quotes=True)
        assert forgotten.answers == 2  # both versions of the one turn
        later = inventory(services)
        assert "High tide" not in str(later)
        with pytest.raises(Conflict, match="in use"):  # as from another machine
            Backups(served.model_copy(update={"data_dir": tmp_path / "afar"})).restore(LOCAL_USER, first)

    rows = [
        {name: sorted(data.splitlines()) for name, data in unzipped(file.read_bytes()).items() if "/" in name}
        for file in (first, second)
    ]
    for preferences in (each["tables/preferences.jsonl"] for each in rows):
        preferences[:] = [row for row in preferences if b"library_id" not in row]
    assert rows[0] == rows[1]
    replaced = Backups(served).restore(LOCAL_USER, second).replaced
    with Services(served, encoders) as services:
        assert inventory(services) == held
    Backups(settings).restore(LOCAL_USER, Path(replaced))
    with Services(settings, encoders) as services:
        assert inventory(services) == later
