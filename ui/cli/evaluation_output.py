"""Runs, comparisons, results and decisions as text."""

import textwrap
from collections.abc import Sequence
from typing import Any

from rag.evaluation.types import CaseResult, Comparison, Decision, Detail, Run
from rag.text.wording import cite_pages
from ui.cli import output

SHORT_ID = 8
LISTED_CHANGES = 10
DECIDED = {"approved": "Promoted", "rejected": "Rejected", "rolled_back": "Rolled back"}


def run_rows(runs: Sequence[Any]) -> list[list[str]]:
    rows = [["Run", "Started", "Name", "Configuration", "Status", "Questions", "Correct", "Unsure"]]
    for run in map(Run.model_validate, runs):
        started, size = f"{run.created_at.astimezone():%Y-%m-%d %H:%M}", f"{run.finished} of {run.questions}"
        scored = [
            run.figure("correct").text + " (old scorer)" * run.has_old_scores,
            run.figure("unsure").text,
        ]
        status = run.status + ", in force" * run.in_force
        rows.append([run.id[:SHORT_ID], started, run.name, run.label, status, size, *scored])
    return rows


def decision_rows(decisions: Sequence[Any]) -> list[list[str]]:
    rows = [["", "When", "Who", "Decision", "Run", "Configuration", "Why"]]
    for each in map(Decision.model_validate, decisions):
        when = f"{each.when.astimezone():%Y-%m-%d %H:%M}"
        decided = DECIDED[each.action] + " (undone)" * each.undone
        rows.append([str(each.id), when, each.who, decided, each.run_id[:SHORT_ID], each.label, each.why])
    return rows


def comparison(compared: Comparison) -> None:
    runs = compared.runs
    rows = [["", *(run.label for run in runs)], ["Run", *(run.id[:SHORT_ID] for run in runs)]]
    rows.append(["Questions", *(f"{run.finished} of {run.questions}" for run in runs)])
    rows.append(["Errors", *(str(run.errors) for run in runs)])
    for figures in zip(*(run.figures for run in runs), strict=True):
        if any(figure.count or figure.text == "unknown" for figure in figures):
            cells = (f"{each.text} ({each.interval})" if each.interval else each.text for each in figures)
            rows.append([figures[0].label, *cells])
    for cause in sorted({cause for run in runs for cause in run.misses}):
        rows.append([f"Misses: {cause}", *(str(run.misses.get(cause, 0)) for run in runs)])
    output.table(rows)
    output.result("\nIn brackets: the 95% confidence interval.")
    for notice in dict.fromkeys(notice for run in runs for notice in run.notices):
        ids = [run.id[:SHORT_ID] for run in runs if notice in run.notices]
        output.result(notice if len(ids) == len(runs) else f"{', '.join(ids)}: {notice}")
    for run in runs:
        if run.can_ask and (run.reused.get("generate") or run.has_old_scores):
            output.result(f"To ask afresh: rag eval repeat {run.id[:SHORT_ID]}")
        if run.in_force:
            output.result(f"In force: {run.id[:SHORT_ID]}")
    for run, contrast in zip(runs[1:], compared.contrasts, strict=True):
        output.result(f"\n{output.one_line(run.label)} against {output.one_line(runs[0].label)}:")
        for notice in contrast.notices:
            output.result(f"  {notice}")
        for change in contrast.differences:
            if change.verdict != "unclear" or change.name == "correct":
                verdict = "may be noise" if change.verdict == "unclear" else change.verdict
                output.result(f"  {run.figure(change.name).label}: {change.text}, {verdict}")
        for title, changes in (("Got better", contrast.better), ("Got worse", contrast.worse)):
            output.result(f"  {title}: {len(changes)}")
            for each in changes[:LISTED_CHANGES]:
                output.result(f"    {_named(each.after)}")


def provenance(run: Run) -> None:
    output.result()
    reused = {stage: f"{number} reused" for stage, number in run.reused.items()}
    stages = [[stage, version, reused.get(stage, "")] for stage, version in run.versions.items()]
    output.table([*([name, value, ""] for name, value in run.inputs.items()), *stages])


def misses(results: Sequence[CaseResult]) -> None:
    for result in results:
        if result.error or result.cause or result.unsure:
            output.result(f"\n{_named(result)}\n  {_verdict(result)}")


def detail(opened: Detail) -> None:
    result = opened.result
    output.result(f"{_named(result)}\n{_verdict(result)}")
    _block("Expected", " | ".join(result.expected))
    _block("Answer", result.readable or "")
    _block("Verdicts", "\n".join(result.verdicts))
    for label in opened.case.evidence if opened.case else ():
        _block(
            f"Evidence in {label.file}"
            + (f", {cite_pages(label.file or '', label.page)}" if label.page else ""),
            label.text or "(any)",
        )
    for source in opened.given:
        held = " (holds the evidence)" * (source.id in opened.holding_evidence)
        _block(f"Given [{source.n}] {source.place}{held}", source.text)
    ranked = enumerate(opened.retrieved, start=1)
    lines = (f"{n}. {each.place}{' (evidence)' * (each.id in opened.holding_evidence)}" for n, each in ranked)
    _block("Retrieved", "\n".join(lines))
    if opened.answer:
        _block("Queries", "\n".join(opened.answer.trace.queries))
        for message in opened.answer.trace.prompt:
            _block(f"Prompt, {message['role']}", message["content"])


def _block(title: str, text: str) -> None:
    if text:
        output.result(f"\n{output.one_line(title)}:\n{textwrap.indent(text, '  ')}")


def _named(result: CaseResult) -> str:
    return output.one_line(f"{result.id}: {result.question or '(deleted with its document)'}")


def _verdict(result: CaseResult) -> str:
    if result.error:
        return output.one_line(f"Error: {result.error.message}")
    if result.cause:
        return f"Miss, put down to {result.cause}. {result.reason}"
    if result.unsure:
        return f"Unsure. {result.reason}"
    return "Correct." if result.correct else "Not scored."
