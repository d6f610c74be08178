"""Sets runs against a baseline, question by question."""

from collections.abc import Sequence

from rag.errors import InvalidInput
from rag.evaluation import figures
from rag.evaluation.reports import Reports
from rag.evaluation.shapes import Change, Comparison, Contrast, Run
from rag.text.wording import count
from rag.types import User


def compare(reports: Reports, user: User, run_ids: Sequence[str]) -> Comparison:
    if not run_ids:
        raise InvalidInput("Choose at least one run.")
    runs = list({run.id: run for run in (reports.run(user, run_id) for run_id in run_ids)}.values())
    baseline = reports.by_question(user, runs[0].id) if runs[1:] else {}
    contrasts = []
    for run in runs[1:]:
        results = reports.by_question(user, run.id)
        both = [
            Change(before=baseline[key], after=result) for key, result in results.items() if key in baseline
        ]
        contrasts.append(
            Contrast(
                run_id=run.id,
                shared=len(both),
                differences=figures.differences([(each.before.scores, each.after.scores) for each in both]),
                better=[each for each in both if (each.before.correct, each.after.correct) == (False, True)],
                worse=[each for each in both if (each.before.correct, each.after.correct) == (True, False)],
                notices=_notices(runs[0], run, len(both)),
            )
        )
    return Comparison(runs=runs, contrasts=contrasts)


def _notices(baseline: Run, run: Run, shared: int) -> list[str]:
    snapshots = {each.inputs["snapshot"] for each in (baseline, run) if each.inputs}
    is_partial = shared < max(baseline.questions, run.questions)
    causes = {
        f"The runs share {count(shared, 'question')}, and are compared on those alone.": is_partial,
        "The runs had different documents.": len(snapshots) > 1,
        "The runs had different judges, so “Correct” is not measured alike.": baseline.judge != run.judge,
        "One of the runs is not finished.": {baseline.status, run.status} != {"done"},
    }
    return [notice for notice, holds in causes.items() if holds]
