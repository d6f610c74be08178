"""The grammar of the commands that have many options or actions: `rag about`, `eval` and `users`."""

import math
from argparse import SUPPRESS, ArgumentParser, ArgumentTypeError

from rag.vendors import QUOTES, VENDORS
from ui.cli import options
from ui.cli.options import number, path, text

MODEL = "P[:MODEL]"
PASSWORD = "The password is asked for, or read from standard input."


def add_about(parser: ArgumentParser) -> None:
    parser.add_argument("document", type=text, metavar="NAME", help="its name, as in `rag docs`, or its id")
    fields = parser.add_argument_group("corrections", "An empty value says that the document has none.")
    fields.add_argument("--title")
    fields.add_argument("--kind", help="such as contract or annual report")
    repeated = "; repeat it for each, since they replace those that it has"
    fields.add_argument("--name", dest="names", action="append", metavar="NAME", help=f"a name{repeated}")
    fields.add_argument(
        "--role", dest="roles", action="append", metavar="ROLE=NAME", help=f"a role{repeated}"
    )
    fields.add_argument("--date", help="as 2027-03-31, 2027-03 or 2027")
    fields.add_argument("--period", help="such as FY2026 or 'Q2 2026'")
    fields.add_argument("--language", metavar="CODE", help="such as en")
    fields.add_argument("--thread", help="the subject that it shares with other mails")
    fields.add_argument(
        "--reset",
        action="append",
        nargs="?",
        const="all",
        choices=("all", *options.ABOUT_FIELDS),
        metavar="FIELD",
        help="bring back what was found, for this field or for all; may be repeated",
    )


def add_eval(parser: ArgumentParser) -> None:
    parser.set_defaults(function="evaluate")
    actions = parser.add_subparsers(dest="action", required=True, metavar="ACTION")

    def action(name: str, summary: str) -> ArgumentParser:
        added = actions.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
        options.add_json(added)
        return added

    run = action("run", "ask questions with known answers, and print the figures")
    _plan(run, files=True)
    run.add_argument("--name", type=text, help="default: that of the questions' file")
    _thresholds(run)
    resume = action("resume", "go on with an interrupted run, or ask its errors again")
    for again in (resume, action("repeat", "ask a run's questions afresh, in a new run")):
        again.add_argument("run", type=text, metavar="RUN")
        _thresholds(again)
    make = action("make", "have a language model draft questions from the documents")
    options.add_collection(make)
    make.add_argument("--count", type=number(1, 500), default=20, metavar="N", help="default: %(default)s")
    make.add_argument("--provider", type=_model, metavar=MODEL, help="default: LLM_PROVIDER")
    make.add_argument("--marked", action="store_true", help="take the chat's marked answers instead")
    make.add_argument("--output", "-o", type=path, metavar="FILE", help="default: standard output")

    action("list", "list the runs")
    show = action("show", "show a run's figures and misses, or one question of it")
    show.add_argument("run", type=text, metavar="RUN", help="its id, or the start of it")
    show.add_argument("question", nargs="?", type=text, metavar="QUESTION", help="a question's id")
    compare = action("compare", "set runs against the first of them")
    compare.add_argument("runs", nargs="*", type=text, metavar="RUN", help="default: the latest two")
    export = action("export", "write runs as JSON, CSV or one HTML file")
    export.add_argument("runs", nargs="+", type=text, metavar="RUN")
    export.add_argument(
        "--output", "-o", type=_export, required=True, metavar="FILE", help=".json, .csv or .html"
    )
    action("delete", "delete a run").add_argument("run", type=text, metavar="RUN")
    prices = action("prices", "show or edit the prices, in dollars for a million tokens")
    prices.add_argument("--set", nargs=3, metavar=("P:MODEL", "INPUT", "OUTPUT"))
    prices.add_argument("--remove", type=_model, metavar="P:MODEL")

    promote = action("promote", "make a run's configuration the default")
    promote.add_argument("--yes", action="store_true", help="change everyone's chunking without asking")
    reject = action("reject", "log that a run's configuration is not wanted")
    rollback = action("rollback", "undo the latest promotion")
    rollback.add_argument("--decision", type=number(1, 2**31), metavar="N", help="undo this one of the log")
    for deciding in (promote, reject):
        deciding.add_argument("run", type=text, metavar="RUN")
    for deciding in (promote, reject, rollback):
        deciding.add_argument("--why", type=text, required=True, help="the reason, for the log")
    action("log", "list the decisions")

    save = action("save", "keep an evaluation, to run it again")
    save.add_argument("name", type=text, metavar="NAME")
    _plan(save, files=False)
    save.add_argument("--on-change", action="store_true", help="run it when its collection changes")
    action("saved", "list the saved evaluations")
    rerun = action("rerun", "run a saved evaluation")
    rerun.add_argument("--fresh", action="store_true", help="reuse no earlier answer")
    _thresholds(rerun)
    webhook = action("webhook", "post its summaries to the address given on standard input")
    webhook.add_argument("--remove", action="store_true")
    for named in (rerun, webhook, action("forget", "delete a saved evaluation")):
        named.add_argument("name", type=text, metavar="NAME")


def _plan(parser: ArgumentParser, files: bool) -> None:
    questions = parser.add_mutually_exclusive_group(required=True)
    questions.add_argument("questions", nargs="?", type=path, metavar="QUESTIONS", help="CSV, JSON or text")
    questions.add_argument("--marked", action="store_true", help="the chat's marked answers instead")
    where = parser.add_mutually_exclusive_group()
    options.add_collection(where)
    parser.set_defaults(docs=None)
    if files:
        where.add_argument("--docs", type=path, metavar="DIR", help="files that stay outside the library")
    parser.add_argument("--limit", type=number(1, 10_000), metavar="N", help="N questions, evenly spaced")
    parser.add_argument("--judge", type=_model, metavar=MODEL, help="a model that marks the answers")
    parser.add_argument(
        "--per-minute", type=number(1, 10_000), metavar="N", help="at most N questions a minute"
    )
    parser.add_argument("--fresh", action="store_true", help="reuse no earlier answer")
    tried = parser.add_argument_group("what to try", "Each may be repeated. Every combination is one run.")
    tried.add_argument("--provider", action="append", type=_model, metavar=MODEL)
    tried.add_argument("--model", action="append", type=text, help="for a provider that is given without one")
    tried.add_argument("--mode", action="append", type=str.lower, choices=options.MODES)
    tried.add_argument("--passages", action="append", type=number(1, 50), metavar="N")
    tried.add_argument("--chunk-strategy", action="append", choices=("structure", "paragraph", "fixed"))
    tried.add_argument("--chunk-size", action="append", type=number(100, 8000), metavar="N")
    tried.add_argument("--chunk-overlap", action="append", type=number(0, 4000), metavar="N")
    tried.add_argument("--embedder", dest="embedding_model", action="append", type=text, metavar="NAME")


def _thresholds(parser: ArgumentParser) -> None:
    help = "exit with 1 if a figure (default: correct) is under X, from 0 to 1; may be repeated"
    parser.add_argument(
        "--fail-under", action="append", default=[], type=_threshold, metavar="[FIGURE=]X", help=help
    )


def _threshold(given: str) -> tuple[str, float]:
    from rag.evaluation.figures import MEASURES

    name, _, value = given.rpartition("=")
    names = [measure.name for measure in MEASURES if measure.higher_is_better]
    if name and name not in names:
        raise ArgumentTypeError(f"{name!r} is not one of {', '.join(names)}")
    try:
        least = float(value)
    except ValueError:
        least = math.nan
    if not 0 <= least <= 1:
        raise ArgumentTypeError(f"{value!r} is not a number from 0 to 1")
    return name or "correct", least


def _model(given: str) -> tuple[str, str | None]:
    provider, _, model = text(given).partition(":")
    if provider.lower() not in (*VENDORS, QUOTES):
        raise ArgumentTypeError(f"{provider!r} is not one of {', '.join(VENDORS)}, {QUOTES}")
    return provider.lower(), model or None


def _export(given: str) -> str:
    if not given.lower().endswith((".json", ".csv", ".html")):
        raise ArgumentTypeError("its name must end in .json, .csv or .html")
    return given


def add_users(parser: ArgumentParser) -> None:
    parser.set_defaults(function="list_users")
    actions = parser.add_subparsers(metavar="ACTION")

    def action(name: str, function: str, summary: str, more: str = "", named: bool = True) -> ArgumentParser:
        added = actions.add_parser(
            name, help=summary, description=f"{summary[0].upper()}{summary[1:]}. {more}"
        )
        added.set_defaults(function=function)
        added.add_argument("--json", action="store_true", default=SUPPRESS, help="print the HTTP API's JSON")
        if named:
            added.add_argument("name", type=text, metavar="NAME", help="the account")
        return added

    action("list", "list_users", "list the accounts", named=False)
    add = action("add", "add_user", "add an account; the first gets all that is there", PASSWORD)
    add.add_argument("--admin", action="store_true", help="make it an administrator, as the first always is")
    action("password", "set_password", "set a new password", PASSWORD)
    action("role", "set_role", "change an account's role").add_argument("role", choices=("admin", "member"))
    remove = action("remove", "remove_user", "remove an account, with its conversations")
    fate = remove.add_mutually_exclusive_group()
    fate.add_argument("--give-to", type=text, metavar="NAME", help="who gets its collections")
    fate.add_argument("--delete-collections", action="store_true", help="delete them with their documents")

    token = action("token", "add_token", "make an API token, and print it")
    token.add_argument("--label", type=text, default="Command line", help="what it is for")
    action("tokens", "list_tokens", "list an account's API tokens")
    action("revoke", "revoke_token", "revoke an API token").add_argument("id", type=text, metavar="ID")

    share = action("share", "share", "share a collection, or list who it is shared with", named=False)
    share.add_argument("name", nargs="?", type=text, metavar="NAME", help="an account, or '*' for all")
    share.add_argument("access", nargs="?", choices=("read", "write", "none"), default="read")
    options.add_collection(share)
