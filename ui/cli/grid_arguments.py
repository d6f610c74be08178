"""The grammar of `rag grid`."""

from argparse import ArgumentParser, ArgumentTypeError

from rag.vendors import QUOTES, VENDORS
from ui.cli import options
from ui.cli.options import path, text

COLUMNS = """
A --column is [NAME] QUESTION [TYPE [CHOICE...]], such as: --column Rent "What is the monthly rent?" money.
The types are text, yes_no, date, number, money and choice.
"""


def add_grid(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True, metavar="ACTION")

    def action(name: str, summary: str, of_a_grid: bool = True) -> ArgumentParser:
        added = actions.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
        options.add_json(added)
        if of_a_grid:
            added.add_argument("grid", type=text, metavar="GRID", help="its name, or the start of its id")
        return added

    make = action("make", "make a grid, wait for its cells, and print it", of_a_grid=False)
    _columns(make)
    options.add_collection(make)
    options.add_doc(make)
    make.add_argument("--name", type=text, help="default: that of the set or the file")
    _filling(make, "default: LLM_PROVIDER", may_only_estimate=True)

    action("list", "list the grids", of_a_grid=False).add_argument(
        "--collection", "--index", type=text, metavar="C", help="default: all"
    )
    action("show", "print a grid").add_argument(
        "--quotes", action="store_true", help="give each value in full, with its quote and page"
    )
    action("stop", "stop filling a grid")
    _filling(action("resume", "fill the cells that are pending"), may_only_estimate=True)
    _filling(action("retry", "fill the failed cells again"))
    _filling(action("refresh", "fill the rows of changed documents again"))
    add = action("add", "add columns or documents, and fill what is new")
    _columns(add)
    add.add_argument(
        "--doc", dest="documents", action="append", type=text, metavar="NAME", help="may be repeated"
    )
    add.add_argument("--new", action="store_true", help="all of the collection's documents that it lacks")
    _filling(add)
    action("export", "write a grid to a file").add_argument(
        "--output", "-o", type=_export, required=True, metavar="FILE", help=".xlsx or .csv"
    )
    action("delete", "delete a grid, with its corrections")

    sets = action("sets", "list the column sets, or show one", of_a_grid=False)
    sets.add_argument("name", nargs="?", type=text, metavar="NAME")
    save = action("save-set", "save columns as a set, in place of yours of that name", of_a_grid=False)
    save.add_argument("name", type=text, metavar="NAME")
    save.add_argument("--grid", type=text, metavar="GRID", help="this grid's columns")
    _columns(save)
    delete = action("delete-set", "delete a column set of yours", of_a_grid=False)
    delete.add_argument("name", type=text, metavar="NAME")


def _columns(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("columns", COLUMNS)
    group.add_argument("--set", type=text, metavar="NAME", help="a column set, such as contracts")
    group.add_argument("--columns", dest="file", type=path, metavar="FILE", help=".csv, .json, .toml or .txt")
    group.add_argument(
        "--column", action="append", nargs="+", type=text, metavar="WORDS", help="may be repeated"
    )


def _filling(
    parser: ArgumentParser, usual: str = "default: the grid's", may_only_estimate: bool = False
) -> None:
    parser.add_argument("--provider", type=str.lower, choices=[*VENDORS, QUOTES], help=usual)
    parser.add_argument("--model", type=text, help="one of the provider's models")
    parser.add_argument(
        "--output", "-o", type=_export, metavar="FILE", help="also write it, as .xlsx or .csv"
    )
    parser.add_argument(
        "--yes", "-y", action="store_true", help="do not ask before calls that may cost money"
    )
    if may_only_estimate:
        parser.add_argument("--estimate", action="store_true", help="only say its calls, time and cost")


def _export(given: str) -> str:
    if not given.lower().endswith((".xlsx", ".csv")):
        raise ArgumentTypeError("its name must end in .xlsx or .csv")
    return given
