import csv
import io

from rag.text.csv_text import to_csv


def test_formulas_become_text_and_all_else_is_unchanged():
    cells = ["=1+1", " @SUM(A1)", "-2+3", "-1,200.5", -4, 'a "b", c\nd', "Ærø", None]
    (read,) = csv.reader(io.StringIO(to_csv([cells]).removeprefix("\ufeff"), newline=""))
    assert read == ["'=1+1", "' @SUM(A1)", "'-2+3", "-1,200.5", "-4", 'a "b", c\nd', "Ærø", ""]
