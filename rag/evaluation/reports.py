"""Stored runs as they are shown: alone, question by question, and against a baseline."""

from collections import Counter
from collections.abc import Sequence
from datetime import UTC
from typing import Any, cast

from rag.errors import InvalidInput, NotFound
from rag.evaluation import export, figures, grading
from rag.evaluation.metrics import is_found
from rag.evaluation.types import (
    Attempt,
    Case,
    CaseResult,
    Comparison,
    Contrast,
    Detail,
    Export,
    ExportFormat,
    Grade,
    ResultPair,
    Run,
    Setup,
)
from rag.grounding.tally import verdict_lines
from rag.jobs import JobStatus
from rag.models.providers.prices import Prices
from rag.teams.access import may_read
from rag.text.wording import count
from rag.types import Failure, User
from storage.catalog import Catalog
from storage.evaluations import CaseRecord, RunRecord

ByQuestion = dict[tuple[str, int], CaseResult]  # keyed alike in every run that has the same question

DELETED = (
    "A document of this run was changed or removed, so the questions and answers on it were erased. "
    "The figures are kept. To ask again, start a new evaluation."
)
WITHHELD = "Its collection is gone or no longer shared with you, so the texts that quote it are not shown."
OLD_SCORER = (
    "An earlier Footnote scored this run by shared words, which could take a wrong answer for a right one. "
    "Ask it afresh to have its meaning scored."
)
OTHER_SCORERS = (
    "The runs were scored in different ways, so their right answers and retrieval are not compared. "
    "Ask the older one afresh."
)
BY_THE_SCORER = {*grading.COUNTED, *(each.name for each in figures.MEASURES if each.layer == "retrieval")}


class Reports:
    def __init__(self, catalog: Catalog) -> None:
        self._runs, self._cache = catalog.evaluation_runs, catalog.evaluation_cache
        self._catalog = catalog
        self.prices = Prices(catalog.preferences)

    def record(self, user: User, run_id: str) -> RunRecord:
        """A run may be named by the start of its id."""
        found = self._runs.of(user.id, run_id) if run_id else []
        if not found:
            raise NotFound("There is no such run. It may have been deleted.")
        if len(found) > 1:
            raise InvalidInput(f"The ids of {len(found)} runs start with “{run_id}”. Give more of it.")
        return found[0]

    def runs(self, user: User) -> list[Run]:
        """Newest first."""
        return [self.describe(record) for record in reversed(self._runs.of(user.id))]

    def run(self, user: User, run_id: str) -> Run:
        return self.describe(self.record(user, run_id))

    def describe(self, record: RunRecord) -> Run:
        setup, cases = Setup.model_validate(record.setup), self._runs.cases(record.id)
        grades = [grade for grade in self._grades(record, cases) if grade]
        has_lost = any(not case.question_key or (case.grade and not case.answer_key) for case in cases)
        reused = Counter(stage for grade in grades for stage in grade.reused)
        has_lost = has_lost or record.documents < setup.documents
        can_ask = self._is_open(record) and not has_lost
        notices = {
            DELETED: has_lost,
            WITHHELD: not self._is_open(record),
            OLD_SCORER: setup.inputs and "scorer" not in setup.inputs,
            f"Reused from an earlier run, with the timings: {count(reused['generate'], 'answer')}."
            + " Ask afresh for new ones." * can_ask: reused["generate"],
        }
        return Run(
            **setup.model_dump(include=Run.model_fields.keys() - {"notices"}),
            id=record.id,
            created_at=record.created_at.replace(tzinfo=UTC),
            status=cast(JobStatus, record.status),
            activity=record.activity,
            error=record.error,
            collection=record.collection,
            saved_id=record.saved_id,
            can_ask=can_ask,
            questions=len(cases),
            finished=len(grades),
            errors=sum(bool(grade.error_type) for grade in grades),
            misses=Counter(grade.cause for grade in grades if grade.cause),
            reused=reused,
            figures=figures.figures([grade.scores for grade in grades]),
            notices=[*dict.fromkeys(setup.notices), *(notice for notice, holds in notices.items() if holds)],
        )

    def results(self, user: User, run_id: str) -> list[CaseResult]:
        record = self.record(user, run_id)
        return self._results(record, self._runs.cases(record.id))

    def compare(self, user: User, run_ids: Sequence[str]) -> Comparison:
        """The first is the baseline."""
        if not run_ids:
            raise InvalidInput("Choose at least one run.")
        runs = list({run.id: run for run in (self.run(user, run_id) for run_id in run_ids)}.values())
        baseline = self._by_question(user, runs[0].id) if runs[1:] else {}
        contrasts = [_contrast(runs[0], run, baseline, self._by_question(user, run.id)) for run in runs[1:]]
        return Comparison(runs=runs, contrasts=contrasts)

    def export(self, user: User, run_ids: Sequence[str], format: ExportFormat) -> Export:
        compared = self.compare(user, run_ids)
        return export.write(compared, {run.id: self.results(user, run.id) for run in compared.runs}, format)

    def _by_question(self, user: User, run_id: str) -> ByQuestion:
        record, seen = self.record(user, run_id), Counter[str]()
        cases, keyed = self._runs.cases(record.id), {}
        for case, result in zip(cases, self._results(record, cases), strict=True):
            seen[case.fingerprint] += 1
            keyed[case.fingerprint, seen[case.fingerprint]] = result
        return keyed

    def detail(self, user: User, run_id: str, position: int) -> Detail:
        record = self.record(user, run_id)
        cases = self._runs.cases(record.id, position) if 0 <= position < 2**31 else []
        if not cases:
            raise NotFound(f"This run has no question at position {position}.")
        written, is_open = cases[0], self._is_open(record)
        asked, attempt = self._texts(written, is_open)
        case = Case.model_validate(asked) if asked else None
        detail = Detail(
            result=self._results(record, cases)[0],
            case=case,
            answer=attempt.answer,
            retrieved=(self._cache.text(written.retrieval_key) if is_open else None) or [],
            given=attempt.given,
            holding_evidence=[],
        )
        labels = case.evidence if case else []
        passages = (*detail.retrieved, *detail.given)
        holding = {each.id for each in passages if any(is_found(label, [each]) for label in labels)}
        detail.holding_evidence = sorted(holding)
        return detail

    def _is_open(self, record: RunRecord) -> bool:
        return record.setup["from_files"] or may_read(self._catalog, record.owner_id, record.collection_id)

    def _texts(self, case: CaseRecord, is_open: bool) -> tuple[dict[str, Any], Attempt]:
        """The question and what came of it. Without the collection, only a question that the user gave."""
        texts = self._cache.texts([case.question_key, case.answer_key])
        asked = texts.get(case.question_key, {})
        if not is_open:
            return asked if asked.get("origin") == "given" else {}, Attempt()
        return asked, Attempt.model_validate(texts.get(case.answer_key, {}))

    def _results(self, record: RunRecord, cases: Sequence[CaseRecord]) -> list[CaseResult]:
        results, is_open = [], self._is_open(record)
        for case, found in zip(cases, self._grades(record, cases), strict=True):
            (asked, attempt), grade = self._texts(case, is_open), found or Grade()
            error = None
            if grade.error_type:
                error = attempt.error or Failure(type=grade.error_type, message="It failed in this run.")
            answer = None if error else attempt.answer
            results.append(
                CaseResult(
                    **grade.model_dump(exclude={"error_type", "reused"}),
                    position=case.position,
                    id=asked.get("id", f"#{case.position + 1}"),
                    question=asked.get("question"),
                    expected=asked.get("answers", []),
                    answer=grading.plain(answer) if answer else None,
                    readable=grading.readable(answer) if answer else None,
                    value=answer.value if answer else None,
                    verdicts=verdict_lines(answer.sentences, answer.answer) if answer else [],
                    error=error,
                )
            )
        return results

    def _grades(self, record: RunRecord, cases: Sequence[CaseRecord]) -> list[Grade | None]:
        """With the cost at today's prices."""
        setup = Setup.model_validate(record.setup)
        chosen = setup.configuration
        price = self.prices.of(User(record.owner_id), chosen.provider, chosen.model, setup.is_free)
        grades = [Grade.model_validate(case.grade) if case.grade else None for case in cases]
        for scores in (grade.scores for grade in grades if grade and not grade.error_type):
            if price == (0, 0):
                scores["cost"] = 0
            elif price and {"prompt_tokens", "completion_tokens"} <= scores.keys():
                scores["cost"] = price[0] * scores["prompt_tokens"] + price[1] * scores["completion_tokens"]
        return grades


def _contrast(baseline: Run, run: Run, before: ByQuestion, after: ByQuestion) -> Contrast:
    both = [ResultPair(before=before[key], after=result) for key, result in after.items() if key in before]
    snapshots = {each.inputs["snapshot"] for each in (baseline, run) if each.inputs}
    is_partial = len(both) < max(baseline.questions, run.questions)
    is_alike = len({each.inputs.get("scorer") for each in (baseline, run) if each.inputs}) < 2
    differences = figures.differences([(each.before.scores, each.after.scores) for each in both])
    scored = both if is_alike else []
    unsure = sum(each.before.unsure or each.after.unsure for each in scored)
    causes = {
        OTHER_SCORERS: not is_alike,
        f"The scorer is unsure of {count(unsure, 'question')} in either run. Read those yourself.": unsure,
        f"The runs share {count(len(both), 'question')}, and are compared on those alone.": is_partial,
        "The runs had different documents.": len(snapshots) > 1,
        "The runs had different judges, so “Correct” is not measured alike.": baseline.judge != run.judge,
        "One of the runs is not finished.": {baseline.status, run.status} != {"done"},
    }
    return Contrast(
        run_id=run.id,
        shared=len(both),
        differences=[each for each in differences if is_alike or each.name not in BY_THE_SCORER],
        better=[each for each in scored if (each.before.correct, each.after.correct) == (False, True)],
        worse=[each for each in scored if (each.before.correct, each.after.correct) == (True, False)],
        notices=[notice for notice, holds in causes.items() if holds],
    )
