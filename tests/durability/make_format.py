"""Stores a small data folder of today's format in `formats/`: `python -m tests.durability.make_format`.

Run it with each new migration. The folders of released formats are never made again.
"""

import json
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from rag.services import Services
from rag.settings import Settings
from storage.database import SCHEMA_VERSION
from tests.durability.libraries import add_team, inventory, stock

FORMATS = Path(__file__).parent / "formats"


def main():
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        with Services(Settings(data_dir=root, llm_provider="quotes")) as services:
            stock(services)
            add_team(services)
            held, folder = inventory(services), services.folder
        with closing(sqlite3.connect(folder.catalog)) as catalog:
            catalog.execute("VACUUM")
        # Without the index, which is large even when empty, and is rebuilt.
        paths = [folder.catalog, *sorted(filter(Path.is_file, folder.originals.iterdir()))]
        files = {path.relative_to(root).as_posix(): path.read_bytes() for path in paths}
    for place in (root, Path.home() / ".cache", Path(__file__).parents[2]):
        assert not any(str(place).encode() in data for data in files.values()), f"it mentions {place}"
    with ZipFile(FORMATS / f"{SCHEMA_VERSION}.zip", "w") as archive:
        for name, data in files.items():
            archive.writestr(ZipInfo(name), data, ZIP_DEFLATED, 9)
    listing = json.dumps(held, indent=1, ensure_ascii=False)
    (FORMATS / f"{SCHEMA_VERSION}.json").write_text(listing + "\n", "utf-8")


if __name__ == "__main__":
    main()
