"""The command line's grammar. It imports little, so that help and usage errors come at once."""

from argparse import ArgumentParser, BooleanOptionalAction
from collections.abc import Callable
from pathlib import Path

from rag.version import __version__
from ui.cli import options
from ui.cli.grid_arguments import add_grid
from ui.cli.subcommands import add_about, add_eval, add_users


def build_parser() -> ArgumentParser:
    """Each command names the `function` that runs it, and its `module` under `ui.cli`."""
    parser = ArgumentParser(prog="rag", description="Footnote: cited answers from your own documents.")
    parser.add_argument("--version", action="version", version=f"footnote-rag {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(
        name: str, module: str, summary: str, *shared: Callable[[ArgumentParser], None]
    ) -> ArgumentParser:
        added = commands.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
        added.set_defaults(module=module, function=name, json=False, failure_code=1)
        for add_option in shared:
            add_option(added)
        return added

    serve = command("serve", "servers", "open the app and its HTTP API")
    serve.add_argument(
        "--host", default="127.0.0.1", help="any but loopback needs accounts (default: %(default)s)"
    )
    serve.add_argument(
        "--port", type=options.number(0, 65535), default=7860, help="0 takes any (default: %(default)s)"
    )
    serve.add_argument("--no-browser", action="store_true", help="do not open a browser")
    serve.add_argument(
        "--in-container",
        action="store_true",
        help="listen on all of a container's addresses; without accounts, publish it on 127.0.0.1 only",
    )
    command("worker", "servers", "read and index files for a library on DATABASE_URL and QDRANT_URL")

    ingest = command(
        "ingest",
        "documents",
        "add files, folders and web pages, and wait for them",
        options.add_collection,
        options.add_json,
    )
    ingest.add_argument(
        "paths",
        nargs="+",
        type=options.path,
        metavar="PATH",
        help="or a web address, or - for standard input",
    )
    ingest.add_argument("--title", help="of the text from standard input")

    sync = command(
        "sync", "sync", "keep a collection in step with a folder", options.add_collection, options.add_json
    )
    sync.add_argument(
        "folder", nargs="?", type=options.path, metavar="DIR", help="without it, list the synced folders"
    )
    how = sync.add_mutually_exclusive_group()
    how.add_argument("--watch", action="store_true", help="go on following changes until interrupted")
    how.add_argument("--stop", action="store_true", help="forget the folder, and keep its documents")
    how.add_argument(
        "--allow-empty", action="store_true", help="the folder was emptied on purpose: remove its documents"
    )
    how.add_argument(
        "--bring-back", action="append", metavar="NAME", help="sync a file again whose document was removed"
    )

    asking = options.add_collection, options.add_doc, options.add_filters, options.add_mode, options.add_json
    search = command("search", "questions", "find passages, with no language model", *asking)
    search.add_argument("query", type=options.text, metavar="QUERY")
    search.add_argument("--size", type=options.number(1, 100), metavar="N", help="how many passages")

    ask = command("ask", "questions", "answer a question, with sources", *asking)
    ask.add_argument("question", type=options.text, metavar="QUESTION")
    options.add_model(ask)
    ask.add_argument(
        "--route", type=str.lower, choices=options.ROUTES, help="the kind of answer (default: Footnote picks)"
    )
    ask.add_argument(
        "--research",
        action=BooleanOptionalAction,
        help="let the model search, read and calculate in steps (default: Footnote decides)",
    )
    ask.add_argument(
        "--widen", action="store_true", help="search all documents, whichever the question names"
    )
    ask.add_argument("--pictures", type=Path, metavar="FOLDER", help="save the answer's pictures there")
    ask.add_argument("--conversation", type=options.text, metavar="ID", help="follow up on an earlier answer")
    ask.add_argument(
        "--output", "-o", type=options.word_file, metavar="FILE", help="also write the answer as a .docx"
    )

    export = command(
        "export", "export", "write a conversation as a Word file, with footnotes", options.add_json
    )
    export.add_argument(
        "conversation", nargs="?", type=options.text, metavar="ID", help="default: the latest"
    )
    export.add_argument("--output", "-o", type=options.word_file, required=True, metavar="FILE", help=".docx")
    export.add_argument("--answer", type=options.number(1, 100_000), metavar="N", help="only its Nth answer")

    cards = command("cards", "cards", "make study cards, take their quiz, or write them for Anki", *asking)
    cards.set_defaults(route="cards", research=None, widen=False, conversation=None)
    cards.set_defaults(pictures=None, output=None)
    cards.add_argument(
        "subject", nargs="?", type=options.text, metavar="SUBJECT", help="a document, section, pages or topic"
    )
    options.add_model(cards)
    cards.add_argument("--count", type=options.number(1, 100), metavar="N", help="default: by its length")
    cards.add_argument(
        "--anki", type=options.path, metavar="FILE", help="write a text file that Anki imports"
    )
    cards.add_argument("--quiz", action="store_true", help="ask them one by one, and mark the answers")

    check = command(
        "check",
        "check",
        "mark each sentence of a file against the documents, with no language model",
        *(options.add_collection, options.add_doc, options.add_filters, options.add_json),
    )
    check.set_defaults(failure_code=3)
    check.epilog = (
        "It exits with 1 if something is contradicted, and 3 if it fails or nothing can be checked."
    )
    check.add_argument("file", type=options.path, metavar="FILE", help="of any format; - for standard input")
    check.add_argument("--question", type=options.text, help="what the text answers, if it is an answer")
    check.add_argument("--strict", action="store_true", help="exit with 1 unless all is confirmed")

    add_grid(command("grid", "grids", "ask the same questions of many documents, and export the table"))

    command("docs", "documents", "list a collection's documents", options.add_collection, options.add_json)
    add_about(
        command(
            "about", "about", "show or correct what a document is", options.add_collection, options.add_json
        )
    )
    remove = command(
        "remove", "documents", "delete a document from the library", options.add_collection, options.add_json
    )
    remove.add_argument(
        "name", type=options.text, metavar="NAME", help="its name, as in `rag docs`, or its id"
    )
    remove.add_argument(
        "--forget-quotes",
        action="store_true",
        help="also remove the answers that quote it from conversations",
    )
    command(
        "forget", "documents", "remove the answers that quote deleted or replaced documents", options.add_json
    )
    backup = command(
        "backup", "maintenance", "write the library and its conversations to one file", options.add_json
    )
    backup.add_argument("file", type=options.path, metavar="FILE")
    restore = command("restore", "maintenance", "put a backup in the library's place", options.add_json)
    restore.add_argument("file", type=options.path, metavar="FILE")
    command("reindex", "documents", "redo the documents that failed or are out of date", options.add_json)
    doctor = command("doctor", "maintenance", "check the stores, models and providers", options.add_json)
    doctor.add_argument(
        "--add-again", action="store_true", help="first add the files that were set aside, without asking"
    )
    command(
        "mcp", "servers", "offer the library to other programs over MCP, on stdio", options.add_collection
    )
    add_users(command("users", "users", "manage accounts, API tokens and sharing", options.add_json))
    add_eval(command("eval", "evaluation", "measure answers, compare runs, and promote one"))
    return parser
