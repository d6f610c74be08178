"""Runs as JSON, CSV and one self-contained HTML file, and the plot of quality against time and cost."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from rag.errors import InvalidInput
from rag.evaluation.figures import MEASURES, shown
from rag.evaluation.types import CaseResult, Comparison, Export, Run
from rag.text.csv_text import to_csv

Results = Mapping[str, Sequence[CaseResult]]  # by run

COLUMNS = ("run", "configuration", "id", "question", "expected", "answer", "outcome", "cause", "error")
LATER = ("wrong", "unsure")  # last in a CSV, so that the older columns keep their places
AXES = {
    "total_seconds": ("Seconds for an answer, median", "seconds"),
    "cost": ("Cost of a question", "dollars"),
}


def write(comparison: Comparison, results: Results, format: str) -> Export:
    name = f"evaluation-{comparison.runs[0].id[:8]}.{format}"
    if format == "json":
        listed = {run: [result.model_dump(mode="json") for result in each] for run, each in results.items()}
        whole = comparison.model_dump(mode="json") | {"results": listed}
        return Export(name, "application/json", json.dumps(whole, indent=2, ensure_ascii=False))
    if format == "csv":
        return Export(name, "text/csv", to_csv(_rows(comparison.runs, results)))
    if format == "html":
        plots = [plot(comparison.runs, against) for against in AXES]
        return Export(
            name, "text/html", _render("report.html", **dict(comparison), results=results, plots=plots)
        )
    raise InvalidInput("The format is json, csv or html.")


def plot(runs: Sequence[Run], against: str) -> str:
    """Quality against one of `AXES`, as escaped SVG. A run whose cost is unknown is named, and not drawn."""
    points, absent = [], []
    for number, run in enumerate(runs, start=1):
        x, quality = run.figure(against), run.figure("correct")
        if x.value is None or quality.value is None:
            absent.append(number)
        else:
            points.append({"number": number, "label": run.label, "x": x, "quality": quality})
    title, unit = AXES[against]
    widest = 1.15 * max((run.figure(against).value or 0 for run in runs), default=0) or 0.01
    ticks = [(share, shown(share * widest, unit)) for share in (0, 0.5, 1)]
    return _render("plot.svg", title=title, points=points, absent=absent, widest=widest, ticks=ticks)


def _rows(runs: Sequence[Run], results: Results) -> Iterator[Sequence[object]]:
    names = [measure.name for measure in MEASURES if measure.name not in LATER]
    yield [*COLUMNS, *names, "verdicts", *LATER, "scorer"]
    for run in runs:
        for result in results[run.id]:
            yield [
                *(run.id, run.label, result.id, result.question),
                *(" | ".join(result.expected), result.readable),
                *(result.outcome, result.cause, result.error and result.error.message),
                *(result.scores.get(name) for name in names),
                " | ".join(result.verdicts),
                *(result.scores.get(name) for name in LATER),
                run.inputs.get("scorer"),
            ]


def _render(template: str, **values: Any) -> str:
    loader = PackageLoader("rag.evaluation")
    pages = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    return pages.get_template(template).render(values)
