"""`rag ingest`, `docs`, `remove`, `forget` and `reindex`."""

import sys
import time
import unicodedata
from argparse import Namespace
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

from rag.errors import FootnoteError, InvalidInput, NotFound, ReadError, Unavailable
from rag.library.about.wording import what_and_when, whose
from rag.library.files import find_files, is_address
from rag.library.uploads import LONGEST_TEXT, Upload
from rag.reading.formats import check_file_size
from rag.settings import Settings
from rag.text import names
from rag.text.wording import clock, count, page_word
from rag.types import Document
from ui.cli import output
from ui.cli.client import Client
from ui.cli.progress import Bar, Bars, watching_models

POLL_SECONDS = 0.1
FEW = 3  # documents that are asked after by name
REQUEST_FILES, REQUEST_BYTES = 100, 5_000_000
SETTLED = ("ready", "failed")
NO_ROOM = ("unavailable", "request_too_large")
READING_SHARE = 0.2  # of a document's bar; indexing takes the rest


def ingest(settings: Settings, args: Namespace) -> int:
    files, refused = _find([path for path in args.paths if path != "-" and not is_address(path)])
    others = [(url, "/rag/links", {"url": url}) for url in args.paths if is_address(url)]
    if "-" in args.paths:
        others.append(("standard input", "/rag/texts", {"text": _piped(), "title": args.title}))
    elif args.title:
        raise InvalidInput("--title is for the text that `rag ingest -` reads from standard input.")
    documents: list[Document] = []
    replaced: set[str] = set()
    collection = args.collection
    if files or others:
        with Client(settings) as client, watching_models(client) as bars:
            collection = client.collection(collection)
            for group in _groups(files):
                bars.show(
                    "documents", {"adding": Bar(f"Adding {next(iter(group))}", len(documents) / len(files))}
                )
                for added in _upload(client, group, collection):
                    documents.append(added)
                    if added.replaced:
                        replaced.add(added.id)
                        output.remark(
                            f"replaced: {added.name}: The collection had a different file of this name."
                        )
            for name, route, body in others:
                bars.show("documents", {"adding": Bar(f"Adding {name}", None)})
                documents.append(added := _add(client, name, route, body, collection))
                replaced |= {added.id} if added.replaced else set()
            documents = wait_for(client, documents, bars)
    documents += [_failed(name, collection or settings.collection, why) for name, why in refused.items()]
    if args.json:
        listed = [each.model_dump(mode="json") | {"replaced": each.id in replaced} for each in documents]
        output.result_json({"documents": listed})
    return report(documents, quiet=args.json)


def docs(settings: Settings, args: Namespace) -> int:
    with Client(settings) as client:
        listing = client.get("/rag/documents", collection=client.collection(args.collection))
    if args.json:
        output.result_json(listing)
        return 0
    if not listing["documents"]:
        output.remark("There are no documents in this collection. Add some with `rag ingest PATH`.")
    for document in map(Document.model_validate, listing["documents"]):
        output.result(_line(document))
        about = " · ".join(filter(None, [*what_and_when(document.about), whose(document.about)]))
        for note in filter(None, [about, document.provenance, document.error, *document.warnings]):
            output.result(f"{'':12}{output.one_line(note)}")
    return 0


def remove(settings: Settings, args: Namespace) -> int:
    with Client(settings) as client:
        found = named(client, args.collection, args.name)
        deleted = client.delete(f"/rag/documents/{found.id}?forget_quotes={args.forget_quotes}")
    quotes, words = deleted["quotes"], f"Removed {found.name} from “{found.collection}”."
    if quotes["answers"] and quotes["removed"]:
        words += f"\nRemoved its quotes from {_places(quotes)}."
    output.either(args.json, deleted, words)
    if quotes["answers"] and not (quotes["removed"] or args.json):
        output.remark(f"Its text may remain in {_places(quotes)}. `rag forget` removes such quotes.")
    return 0


def forget(settings: Settings, args: Namespace) -> int:
    with Client(settings) as client:
        quotes = client.delete("/rag/quotes")
    done = f"Removed the quotes of deleted and replaced documents from {_places(quotes)}."
    nothing = "No conversation quotes a deleted or replaced document."
    output.either(args.json, quotes, done if quotes["answers"] else nothing)
    return 0


def reindex(settings: Settings, args: Namespace) -> int:
    with Client(settings) as client, watching_models(client) as bars:
        collections = [each["name"] for each in client.get("/rag/collections")["collections"]]
        before = {document.id: document for document in listed_in(client, collections)}
        queued = client.post("/rag/reindex")
        # Quick work may be over before the second look.
        redone = [
            document
            for document in listed_in(client, collections)
            if document.status != "ready" or document != before.get(document.id)
        ]
        redone = wait_for(client, redone, bars)
    if args.json:
        output.result_json(queued)
    elif not queued["queued"] and not redone:
        output.result("Everything is up to date.")
    return report(redone, quiet=args.json)


def _places(quotes: dict[str, int]) -> str:
    answers, conversations = quotes["answers"], quotes["conversations"]
    return f"{count(answers, 'answer')} in {count(conversations, 'conversation')}"


def _find(paths: Sequence[str]) -> tuple[dict[str, Path], dict[str, str]]:
    """The files by name, and why each of the other paths gives none."""
    refused = {}
    for path in paths:
        try:
            find_files([path])
        except InvalidInput as error:
            refused[path] = error.message
        except OSError as error:
            refused[path] = f"It cannot be opened: {error.strerror}."
    return find_files(path for path in paths if path not in refused), refused


def _groups(files: dict[str, Path]) -> Iterator[dict[str, Path]]:
    """Small files share a request."""
    group: dict[str, Path] = {}
    total = 0
    for name, path in files.items():
        size = 0
        with suppress(OSError):  # it is reported when it is opened
            size = path.stat().st_size
        if group and (len(group) == REQUEST_FILES or total + size > REQUEST_BYTES):
            yield group
            group, total = {}, 0
        group[name], total = path, total + size
    if group:
        yield group


def _upload(client: Client, files: dict[str, Path], collection: str | None) -> list[Upload]:
    """A file that is refused does not keep the others from being added and reported."""
    where = collection or client.settings.collection
    parts, refused = [], {}
    with ExitStack() as opened:
        for name, path in files.items():
            try:
                stored_as = names.document_name(name)
                check_file_size(path.stat().st_size, path)
                parts.append(("files", (stored_as, opened.enter_context(path.open("rb")))))
            except (InvalidInput, ReadError) as error:
                refused[name] = _failed(name, where, error.message)
            except OSError as error:
                refused[name] = _failed(name, where, f"It cannot be opened: {error.strerror}.")
        form = {} if collection is None else {"collection": collection}
        try:
            added = iter(client.post("/rag/documents", files=parts, data=form)["documents"] if parts else ())
        except Unavailable:  # the server did not answer
            raise
        except FootnoteError as error:
            if error.type not in NO_ROOM:
                raise
            if len(files) == 1:
                return [_failed(name, where, error.message) for name in files]
            return [each for name in files for each in _upload(client, {name: files[name]}, collection)]
    return [refused.get(name) or Upload.model_validate(next(added)) for name in files]


def _piped() -> str:
    data = sys.stdin.buffer.read(4 * LONGEST_TEXT + 1)
    if len(data) > 4 * LONGEST_TEXT:
        raise InvalidInput(
            f"The text has more than the limit of {LONGEST_TEXT:,} characters. Add it as a file."
        )
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InvalidInput("Standard input is not UTF-8 text. Save it as a file, and add that.") from None


def _add(client: Client, name: str, route: str, body: dict[str, str], collection: str | None) -> Upload:
    try:
        added = client.post(route, json=body | {"collection": collection})
    except FootnoteError as error:
        if error.type not in ("link_refused", "link_failed"):
            raise
        return _failed(name, collection or client.settings.collection, error.message)
    return Upload.model_validate(added["documents"][0])


def _failed(name: str, collection: str, why: str) -> Upload:
    return Upload(id="", name=name, collection=collection, status="failed", error=why)


def listed_in(client: Client, collections: Iterable[str | None]) -> list[Document]:
    listings = (client.get("/rag/documents", collection=name) for name in collections)
    return [Document.model_validate(found) for listing in listings for found in listing["documents"]]


def named(client: Client, collection: str | None, name: str) -> Document:
    wanted = unicodedata.normalize("NFC", name)
    for document in listed_in(client, [client.collection(collection)]):
        if wanted in (document.name, document.id):
            return document
    raise NotFound(f"There is no document “{name}” in this collection. `rag docs` lists them.")


def wait_for(client: Client, documents: list[Document], bars: Bars) -> list[Document]:
    """The documents and those that came inside them, once each is ready or has failed."""
    ids = {document.id for document in documents}  # empty for a file that was never stored
    collections = {document.collection for document in documents if document.id}
    while True:
        now = _with_members(client, documents) if len(ids) <= FEW else {}
        if ids - {""} - now.keys():  # they are many, or one was renamed or removed
            now = {found.id: found for found in listed_in(client, collections)}
        latest = [
            now.get(document.id) or _failed(document.name, document.collection, "It was removed.")
            if document.id
            else document
            for document in documents
        ]
        latest += [found for found in now.values() if found.parent_id in ids and found.id not in ids]
        pending = [document for document in latest if document.status not in SETTLED]
        if not pending:
            return latest
        for document in pending:
            if document.error:  # not the file's fault: a model or a store is down
                kept = f"{count(len(pending), 'document')} will be indexed once that is fixed."
                raise Unavailable(f"{document.error} {kept}")
        bars.show("documents", _bars(latest))
        # A long list is costly to fetch, and the indexer needs the processor more.
        time.sleep(POLL_SECONDS + len(now) / 2000)


def _with_members(client: Client, documents: Sequence[Document]) -> dict[str, Document]:
    """By id, without fetching the whole of a large collection. A member's name begins with its holder's."""
    listings = (
        client.get("/rag/documents", collection=each.collection, containing=each.name)
        for each in documents
        if each.id
    )
    return {found["id"]: Document.model_validate(found) for each in listings for found in each["documents"]}


def _bars(documents: Sequence[Document]) -> dict[str, Bar]:
    def share(document: Document) -> float:
        if document.status == "searchable":
            return READING_SHARE + (1 - READING_SHARE) * (document.progress or 0)
        return 1 if document.status in SETTLED else READING_SHARE * (document.progress or 0)

    done = sum(document.status in SETTLED for document in documents)
    label = f"{done} of {count(len(documents), 'document')}"
    return {"all": Bar(label, sum(map(share, documents)) / len(documents))} | {
        document.id: Bar(f"{document.activity} {document.name}", document.progress)
        for document in documents
        if document.progress is not None
    }


def _line(document: Document) -> str:
    sizes = (document.pages, page_word(document.name)), (document.passages, "passage")
    size = ", ".join(count(number, noun) for number, noun in sizes if number)
    size = ", ".join(filter(None, [clock(document.seconds) if document.seconds else "", size]))
    return f"{document.status:12}{output.one_line(document.name)}" + (f"  ({size})" if size else "")


def report(documents: Sequence[Document], *, quiet: bool) -> int:
    """Failures come last, where they are seen."""
    failed = [document for document in documents if document.status == "failed"]
    for document in documents:
        if not quiet and document.status != "failed":
            output.result(_line(document))
        for warning in document.warnings:
            output.remark(f"warning: {document.name}: {warning}")
    for document in failed:
        output.remark(f"failed: {document.name}: {document.error}")
    return 1 if failed else 0
