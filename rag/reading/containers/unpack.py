"""Unpacks archives and mail, to any allowed depth, into one flat list of files."""

import io
import lzma
import re
import unicodedata
import uuid
import zipfile
import zlib
from collections.abc import Iterator
from email import message_from_bytes
from pathlib import Path, PurePosixPath
from typing import IO

import chardet

from rag.errors import ReadError
from rag.reading.blocks import Member, Progress, Reading
from rag.reading.containers.message import Mail, mail_policy, read_message
from rag.reading.decode import decode
from rag.reading.detect import binary_format
from rag.reading.formats import size_limit
from rag.reading.kinds.recordings import START_BYTES
from rag.reading.parts import Part, one_line, struck_warnings, to_blocks

# "From sender Mon May 4 10:00:00 2020" and then a header: a sentence can begin with "From" too.
_NEXT_MESSAGE = re.compile(rb"^From \S+ (?=.*\d\d:\d\d).*\n(?=[\w-]+:)", re.MULTILINE)

MAX_DEPTH = 5
MAX_FILES = 10_000
MAX_UNPACKED_BYTES = 2 * 2**30
MAX_NAME_CHARS = 200
MAX_LISTED_FILES = 50
MAX_WARNINGS = 20

_LITTER = re.compile(
    r"(?:^|/)(?:(?:__MACOSX|\.git|\.svn|__pycache__)/|\._|~\$|\.~lock\.|(?:\.DS_Store|Thumbs\.db|desktop\.ini)$)",
    re.IGNORECASE,
)
_NAME_ENCODINGS = ("ascii", "utf-8", "cp850", "cp852", "cp866", "cp932", "cp949", "gb18030", "big5")
_HAS_PASSWORD, _HAS_UTF8_NAME = 0x1, 0x800
_SYMBOLIC_LINK = 0o12
_DAMAGE = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, UnicodeDecodeError)


def read_container(path: Path, kind: str, progress: Progress, unpack_to: Path | None) -> Reading:
    """Without `unpack_to`, only the container's own text is read, which names its files."""
    unpacker = _Unpacker(unpack_to, progress)
    parts = unpacker.read_archive(path) if kind == "zip" else unpacker.read_mail(path, kind)
    warnings = list(dict.fromkeys(unpacker.warnings))
    if len(warnings) > MAX_WARNINGS:
        warnings[MAX_WARNINGS:] = [f"There are {len(warnings) - MAX_WARNINGS:,} more such problems."]
    return Reading(to_blocks(parts), warnings=warnings, members=unpacker.members)


class _Unpacker:
    def __init__(self, folder: Path | None, progress: Progress) -> None:
        self.folder = folder
        self.progress = progress
        self.share = 0.0
        self.members: list[Member] = []
        self.warnings: list[str] = []
        self.names: set[str] = set()
        self.unpacked_bytes = 0
        self.is_full = False

    def read_archive(self, path: Path) -> list[Part]:
        names = self._unzip(path, "", 1)
        if self.folder:
            names = [member.name for member in self.members]
        if not names:
            raise ReadError(" ".join(self.warnings[:3]) or "The archive is empty.")
        more = f", and {len(names) - MAX_LISTED_FILES:,} more" if len(names) > MAX_LISTED_FILES else ""
        return [Part(f"Files in this archive: {', '.join(names[:MAX_LISTED_FILES])}{more}")]

    def read_mail(self, path: Path, kind: str, prefix: str = "", depth: int = 1) -> list[Part]:
        parts, struck = [], 0
        for share, mail in _mails_in(path, kind):
            parts += mail.parts
            struck += mail.strikes.count
            self.warnings += mail.warnings if depth == 1 else []  # a member reports its own
            for name, data in mail.attachments:
                self._add(prefix + _safe(name.replace("\\", "/").rpartition("/")[2]), io.BytesIO(data), depth)
            self._report(share, depth)
        self.warnings += struck_warnings(struck) if depth == 1 else []
        return parts

    def _report(self, share: float, depth: int) -> None:
        self.share = share if depth == 1 else self.share
        self.progress(self.share)

    def _unzip(self, path: Path, prefix: str, depth: int) -> list[str]:
        try:
            archive = zipfile.ZipFile(path)
        except (*_DAMAGE, NotImplementedError):
            raise ReadError("The archive is cut short or damaged. Copy or download it again.") from None
        with archive:
            entries = [(prefix + name, entry) for name, entry in _entries(archive)]
            if entries and all(entry.flag_bits & _HAS_PASSWORD for _, entry in entries):
                raise ReadError("The archive is protected by a password. Unpack it and add its files.")
            for index, (name, entry) in enumerate(entries):
                if self.is_full:
                    break
                self._extract(archive, entry, name, depth)
                self._report(index / len(entries), depth)
        return [name for name, _ in entries]

    def _extract(self, archive: zipfile.ZipFile, entry: zipfile.ZipInfo, name: str, depth: int) -> None:
        if entry.flag_bits & _HAS_PASSWORD:
            self.warnings.append(f"{name} was not read: it is protected by a password.")
        else:
            try:
                with archive.open(entry) as source:
                    limit = size_limit(source.read(START_BYTES))
                    if entry.file_size > limit:  # zipfile gives no more than the size that is declared
                        self.warnings.append(f"{name} is larger than the limit of {limit // 2**20:,} MB.")
                        return
                    source.seek(0)
                    self._add(name, source, depth, entry.file_size)
            except NotImplementedError:
                self.warnings.append(f"{name} was not read: its kind of compression is not supported.")
            except _DAMAGE:
                self.warnings.append(f"{name} was not read: it is damaged.")

    def _add(self, name: str, source: IO[bytes], depth: int, size: int = 0) -> None:
        if not self.folder or not self._has_room(name, size):
            return
        self.folder.mkdir(parents=True, exist_ok=True)
        member = Member(self._unique(name), self.folder / uuid.uuid4().hex)
        with member.path.open("xb") as target:
            while piece := source.read(2**22):
                self.unpacked_bytes += target.write(piece)
                self.progress(self.share)
        try:
            kind = binary_format(member.path, PurePosixPath(name).suffix.lower())
        except ReadError:
            kind = None  # it will fail as a document of its own, with this cause
        if kind != "zip":
            self.members.append(member)
        if kind in {"zip", "eml", "msg"}:
            self._open(member, kind, depth + 1)

    def _open(self, member: Member, kind: str, depth: int) -> None:
        try:
            if depth > MAX_DEPTH:
                raise ReadError(f"It is nested deeper than the limit of {MAX_DEPTH}.")
            if kind == "zip":
                self._unzip(member.path, f"{member.name}/", depth)
            else:
                self.read_mail(member.path, kind, f"{member.name}/", depth)
        except ReadError as error:
            self.warnings.append(f"The files in {member.name} were not read. {error.message}")
        if kind == "zip":
            member.path.unlink()

    def _has_room(self, name: str, size: int) -> bool:
        has_too_many = len(self.names) >= MAX_FILES
        if not self.is_full and (has_too_many or self.unpacked_bytes + size > MAX_UNPACKED_BYTES):
            self.is_full = True
            limit = f"{MAX_FILES:,} files" if has_too_many else f"{MAX_UNPACKED_BYTES // 2**20:,} MB unpacked"
            self.warnings.insert(
                0, f"The limit of {limit} was reached: {name} and all after it were not read."
            )
        return not self.is_full

    def _unique(self, name: str) -> str:
        path, number = PurePosixPath(name), 1
        while name.casefold() in self.names:
            number += 1
            name = str(path.with_name(f"{path.stem} ({number}){path.suffix}"))
        self.names.add(name.casefold())
        return name


def _entries(archive: zipfile.ZipFile) -> Iterator[tuple[str, zipfile.ZipInfo]]:
    """Its files with their names. Windows writes names in its own code page, and does not say which."""
    files = [entry for entry in archive.infolist() if not entry.filename.endswith(("/", "\\"))]
    unmarked = {
        entry: entry.filename.encode("cp437")
        for entry in files
        if not entry.flag_bits & _HAS_UTF8_NAME and entry.filename == entry.orig_filename
    }
    found = chardet.detect(
        b"\n".join(unmarked.values()), prefer_superset=True, include_encodings=_NAME_ENCODINGS
    )
    for entry in files:
        name = (
            unmarked[entry].decode(found["encoding"] or "cp437", "replace")
            if entry in unmarked
            else entry.filename
        )
        name = name.replace("\\", "/")
        if not _LITTER.search(name) and entry.external_attr >> 28 != _SYMBOLIC_LINK:
            yield _safe(name), entry


def _safe(name: str) -> str:
    """A relative name that stays in its folder."""
    name = unicodedata.normalize("NFC", name.encode(errors="replace").decode())
    steps = [step for step in map(one_line, re.sub(r"^[A-Za-z]:/", "", name).split("/")) if step.strip(".")]
    half = MAX_NAME_CHARS // 2
    return (
        "/".join(s if len(s) <= MAX_NAME_CHARS else f"{s[: half - 1]}…{s[-half:]}" for s in steps)
        or "unnamed"
    )


def _mails_in(path: Path, kind: str) -> Iterator[tuple[float, Mail]]:
    """Each message, and the share of the file that has been read with it."""
    if kind == "msg":
        from rag.reading.containers.outlook import outlook_message

        yield 1.0, read_message(outlook_message(path))
        return
    data = path.read_bytes()
    if b"\0" in data[:100]:  # saved again by an editor, as UTF-16
        data = decode(data)[0].encode()
    data = data.removeprefix(b"\xef\xbb\xbf").lstrip()
    messages = list(filter(None, _NEXT_MESSAGE.split(data))) if data.startswith(b"From ") else [data]
    policy = mail_policy()
    for number, message in enumerate(messages, 1):
        yield number / len(messages), read_message(message_from_bytes(message, policy=policy))
