"""The Evaluate tab's runs: their progress, figures and misses, alone and side by side."""

from markupsafe import Markup
from pydantic import NonNegativeInt, PositiveInt

from rag.evaluation.shapes import ExportFormat, Run
from rag.services import Services
from rag.types import User
from ui.web.bridge import Json
from ui.web.markdown import render_answer
from ui.web.templating import render

AT_ONCE = 50
NOT_MEASURED = "–"


class RunActions:
    def __init__(self, services: Services) -> None:
        self.services = services

    def show_runs(self, user: User, pages: PositiveInt = 1) -> Json:
        runs = self.services.evaluations.runs(user)
        return {"html": render("evaluate/runs.html", runs=runs, most=pages * AT_ONCE), "working": _busy(runs)}

    def show_run(self, user: User, id: str, everything: bool = False, pages: PositiveInt = 1) -> Json:
        run = self.services.evaluations.run(user, id)
        results = [
            result
            for result in self.services.evaluations.results(user, id)
            if everything or result.cause or result.error or result.correct is False
        ]
        values = {"run": run, "results": results, "everything": everything, "most": pages * AT_ONCE}
        return {"html": render("evaluate/run.html", **values), "working": _busy([run])}

    def show_result(self, user: User, id: str, position: NonNegativeInt) -> Json:
        detail = self.services.evaluations.detail(user, id, position)
        body = render_answer(detail.answer.answer, ()) if detail.answer else ""
        return {"html": render("evaluate/result.html", detail=detail, body=body)}

    def show_comparison(self, user: User, ids: list[str], pages: PositiveInt = 1) -> Json:
        evaluations = self.services.evaluations
        comparison = evaluations.compare(user, ids)
        rows = zip(*(run.figures for run in comparison.runs), strict=True)
        html = render(
            "evaluate/comparison.html",
            runs=comparison.runs,
            contrasts=comparison.contrasts,
            figures=[row[0] for row in rows if any(figure.text != NOT_MEASURED for figure in row)],
            plots=[Markup(evaluations.plot(user, ids, against)) for against in ("total_seconds", "cost")],
            most=pages * AT_ONCE,
        )
        return {"html": html, "working": _busy(comparison.runs)}

    def stop_run(self, user: User, id: str) -> None:
        self.services.evaluations.stop(user, id)

    def resume_run(self, user: User, id: str) -> None:
        self.services.evaluations.resume(user, id)

    def delete_run(self, user: User, id: str) -> None:
        self.services.evaluations.delete(user, id)

    def export_runs(self, user: User, ids: list[str], format: ExportFormat) -> Json:
        return self.services.evaluations.export(user, ids, format)._asdict()


def _busy(runs: list[Run]) -> bool:
    return any(run.status in ("queued", "running") for run in runs)
