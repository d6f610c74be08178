"""Builds the containers that the readers' tests need."""

import gzip
import io
import struct
import zipfile
from pathlib import Path

FIXTURES = Path(__file__).parents[1] / "reading" / "fixtures"
_END, _NONE = 0xFFFFFFFE, 0xFFFFFFFF


def fixture(name):
    plain = FIXTURES / name
    return plain.read_bytes() if plain.exists() else gzip.decompress((FIXTURES / f"{name}.gz").read_bytes())


def saved(document):
    data = io.BytesIO()
    document.save(data)
    return data.getvalue()


def zipped(members):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return data.getvalue()


def unzipped(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def picture(width, height):
    """Noise, so that it does not shrink to the size of an icon."""
    from PIL import Image

    data = io.BytesIO()
    Image.effect_noise((width, height), 80).save(data, "PNG")
    return data.getvalue()


def ole(tree):
    """An OLE file of small streams (bytes) and folders (dicts), under 60 kB in all."""
    entries, small, small_chain = [], bytearray(), []

    def add(name, content, kind):
        entry = {"name": name, "kind": kind, "next": _NONE, "child": _NONE, "start": _END, "size": 0}
        entries.append(entry)
        index = len(entries) - 1
        if kind == 2 and content:
            entry |= {"start": len(small_chain), "size": len(content)}
            small.extend(content + bytes(-len(content) % 64))
            small_chain.extend([*range(len(small_chain) + 1, len(small) // 64), _END])
        elif kind != 2:
            for key, value in content.items():
                child = add(key, value, 1 if isinstance(value, dict) else 2)
                entries[child]["next"], entry["child"] = entry["child"], child
        return index

    chain, sectors = [0xFFFFFFFD], bytearray()

    def store(data):
        start = len(chain)
        sectors.extend(data + bytes(-len(data) % 512))
        chain.extend([*range(start + 1, len(sectors) // 512 + 1), _END])
        return start

    def table(numbers):
        return struct.pack(f"<{len(numbers)}I", *numbers) + b"\xff" * (-len(numbers) * 4 % 512)

    def record(name, kind, next, child, start, size):
        wide = name.encode("utf-16-le")
        return struct.pack("<64sHBBIII36xIQ", wide, len(wide) + 2, kind, 1, _NONE, next, child, start, size)

    add("Root Entry", tree, 5)
    entries[0] |= {"start": store(small), "size": len(small)}
    small_table = table(small_chain)
    small_at, folder_at = store(small_table), store(b"".join(record(**entry) for entry in entries))
    numbers = (62, 3, 0xFFFE, 9, 6, 1, folder_at, 0, 4096, small_at, len(small_table) // 512, _END, 0, 0)
    header = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + struct.pack("<16x5H10x9I", *numbers)
    return header.ljust(512, b"\xff") + table(chain) + sectors
