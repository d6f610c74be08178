"""Adds what an address gives as a document, and fetches it again."""

import hashlib
import threading
from datetime import UTC, datetime
from html import escape
from pathlib import Path, PurePosixPath
from typing import Any

import httpx

from rag.errors import InvalidInput, ReadError
from rag.library.documents import Library
from rag.library.links.addresses import LinkFailed, LinkRefused, parse
from rag.library.links.fetching import PAGE_TYPES, SAVE_IT, SIGN_IN, Fetched, fetch
from rag.library.origins import Arrival, arrival_of
from rag.library.uploads import Busy, Upload
from rag.reading.worker import IDLE_SECONDS, ReaderProcess
from rag.settings import Settings
from rag.text.names import file_name
from rag.types import User
from storage.documents import DocumentRecord

MOST_AT_ONCE = 8
PARSE_SECONDS = 30.0
NEEDS = {
    "sign-in": SIGN_IN,
    "scripts": f"The page needs scripts to show its text, and Footnote runs none. {SAVE_IT}",
    "forwarding": "The page only sends the browser on. Open it, and add the address that you arrive at.",
    "frames": "The page only shows other pages in frames. Add the address of the one that you want.",
    "text": "The page has no text.",
}
_SIGN_IN_PATHS = {"login", "signin", "logon", "sso", "saml", "saml2", "oauth", "oauth2", "authorize"}
_TEXT_ENDINGS = {"text": ".txt", "markdown": ".md", "code": ".txt"}
_SERVER_ENDINGS = (".php", ".asp", ".aspx", ".jsp", ".cgi", ".html", ".htm")
# The reader leaves out a <nav>, so the day of the fetch is never taken for something that the page says.
_SNAPSHOT = """<!DOCTYPE html>
<html><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta http-equiv="x-dns-prefetch-control" content="off"><meta name="referrer" content="no-referrer">
<title>{title}</title>
<style>body {{ max-width: 46rem; margin: 2rem auto; padding: 0 1rem; font: 1rem/1.5 system-ui }}</style>
</head><body>
<nav>Snapshot of <a href="{url}">{url}</a>, fetched {at:%Y-%m-%d %H:%M} UTC<hr></nav>
{content}
</body></html>
"""


class Links:
    """Only the ways in call this, with what the user typed. No tool does, so no model or document can."""

    def __init__(self, settings: Settings, library: Library) -> None:
        self._private_hosts = settings.link_private_hosts or frozenset()
        self._library = library
        self._worker = ReaderProcess(stall_seconds=PARSE_SECONDS, idle_seconds=IDLE_SECONDS)
        self._places = threading.BoundedSemaphore(MOST_AT_ONCE)

    def add(self, user: User, url: str, collection: str | None = None) -> Upload:
        """An address that the collection has already is fetched again."""
        found = self._library.access.writable(user, collection)
        address = parse(url)
        known = self._library.linked(found.id, str(address)) if found else None
        return self._refresh(user, address, known) if known else self._take(user, address, collection, None)

    def refresh(self, user: User, document_id: str) -> Upload:
        record = self._library.access.document(user, document_id, "write")
        if not ((arrival := arrival_of(record)) and arrival.url):
            raise InvalidInput(f"“{record.name}” was not added by its address, so it cannot be refreshed.")
        return self._refresh(user, parse(arrival.url), record)

    def close(self) -> None:
        self._worker.close()

    def _refresh(self, user: User, url: httpx.URL, record: DocumentRecord) -> Upload:
        try:
            return self._take(user, url, self._library.document(user, record.id).collection, record)
        except (LinkRefused, LinkFailed) as error:
            raise type(error)(f"{error.message} The earlier snapshot is kept.") from None

    def _take(self, user: User, url: httpx.URL, collection: str | None, old: DocumentRecord | None) -> Upload:
        self._library.check_room()
        self._library.check_disk()
        with self._library.scratch() as folder:
            path = folder / "download"
            name, arrival = self._download(url, path, arrival_of(old) if old else None)
            if old and arrival.page and arrival.page == (arrival_of(old) or Arrival()).page:
                path, _ = self._library.original(user, old.id)  # a new date alone would outdate citations
            with path.open("rb") as stream:
                return self._library.add_from(user, name, stream, collection, arrival, old and old.id)

    def _download(self, url: httpx.URL, path: Path, before: Arrival | None) -> tuple[str, Arrival]:
        """Leaves at `path` what is to be stored, and gives its name."""
        if not self._places.acquire(blocking=False):
            raise Busy(f"{MOST_AT_ONCE} links are being fetched. Add this one when they are done.")
        try:
            self._worker.start()
            fetched = fetch(url, path, self._private_hosts)
            name = _served_name(fetched)
            is_page, suffix = fetched.media_type in PAGE_TYPES, PurePosixPath(name).suffix.lower()
            examine = "rag.reading.textual.snapshot:examine"
            found = self._worker.call(examine, path, suffix, is_page, fetched.charset, str(fetched.url))
        except ReadError as error:
            raise LinkFailed(error.message) from None
        finally:
            self._places.release()
        arrival = Arrival(url=str(url), fetched_at=datetime.now(UTC))
        if found["format"] != "html":
            if before and before.page:
                raise LinkFailed("The address now gives a file in place of the web page.")
            return _with_ending(name, found), arrival
        if why := _why_not(found, url, fetched.url, before):
            raise LinkFailed(why)
        title, content = found["title"], found["content"]
        page = _SNAPSHOT.format(
            title=escape(title), url=escape(str(url)), at=arrival.fetched_at, content=content
        )
        path.write_bytes(page.encode(errors="replace"))
        arrival.page = hashlib.sha256(f"{title}\n{content}".encode(errors="replace")).hexdigest()
        arrival.has_sign_in = found["has_sign_in"]
        return file_name(title or f"{url.host} {url.path}".rstrip(" /"), ".html"), arrival


def _why_not(
    page: dict[str, Any], asked: httpx.URL, reached: httpx.URL, before: Arrival | None
) -> str | None:
    is_sent_to_sign_in = _is_for_signing_in(reached) and not _is_for_signing_in(asked)
    if is_sent_to_sign_in and (page["is_short"] or page["has_sign_in"]):  # a long one may be about OAuth
        return SIGN_IN
    if page["has_sign_in"] and before and not before.has_sign_in:
        return SIGN_IN
    if page["needs"]:
        return NEEDS[page["needs"]]
    return "The address now gives a web page in place of the file." if before and not before.page else None


def _is_for_signing_in(url: httpx.URL) -> bool:
    parts = url.path.lower().replace("-", "").replace("_", "").split("/")
    return any(part.partition(".")[0] in _SIGN_IN_PATHS for part in parts)


def _served_name(fetched: Fetched) -> str:
    """With the ending of a table or of Markdown, which only its name tells from plain text."""
    given = (fetched.file_name or fetched.url.path).replace("\\", "/").rstrip("/").rpartition("/")[2]
    name = given.strip(". ") or fetched.url.host
    ending = {"text/markdown": ".md", "text/csv": ".csv", "text/tab-separated-values": ".tsv"}
    wanted = ending.get(fetched.media_type, "")
    return name if name.lower().endswith(wanted) else name + wanted


def _with_ending(name: str, file: dict[str, Any]) -> str:
    """`1706.03762` becomes `1706.03762.pdf`, and `export.php` becomes `export.pdf`."""
    path = PurePosixPath(name)
    suffix = path.suffix.lower()
    is_of_server = suffix in _SERVER_ENDINGS
    is_text_ending = not file["endings"] and not is_of_server and suffix[1:].isalpha() and len(suffix) < 10
    if suffix in file["endings"] or is_text_ending:
        return file_name(path.stem, path.suffix)
    endings = file["endings"] or [_TEXT_ENDINGS.get(file["format"], f".{file['format']}")]
    return file_name(path.stem if is_of_server else name, endings[0])
