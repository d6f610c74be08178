"""Routes for evaluation: questions, runs, comparisons, decisions and saved evaluations."""

from typing import Annotated

from fastapi import APIRouter, Query, Response, UploadFile
from pydantic import BaseModel, Field, SecretStr

from rag.evaluation import questions
from rag.evaluation.types import (
    Case,
    CaseResult,
    Comparison,
    Configuration,
    Decision,
    Detail,
    Draft,
    Effects,
    ExportFormat,
    Mark,
    Price,
    Run,
    RunPlan,
    Saved,
)
from ui.api.access import ActingUser, AppServices
from ui.api.documents import Deleted

router = APIRouter(prefix="/rag", tags=["evaluation"])

RunIds = Annotated[list[str], Query(alias="run", description="Repeated. The first is the baseline.")]


class Questions(BaseModel):
    questions: list[Case]


class Drafting(BaseModel):
    collection: str | None = None
    count: int = 20
    provider: str | None = None
    model: str | None = None


class Marking(BaseModel):
    right: bool
    correction: str | None = None
    should_decline: bool = Field(default=False, description="The documents do not answer the question.")
    expected: str | None = Field(default=None, description="Of a right answer: what to expect in its place.")


class MarkList(BaseModel):
    marks: list[Mark]


class StoredFile(BaseModel):
    id: str


class Runs(BaseModel):
    runs: list[Run]


class Results(BaseModel):
    results: list[CaseResult]


class PriceList(BaseModel):
    prices: list[Price]


class Reason(BaseModel):
    why: str


class Rollback(Reason):
    decision_id: int | None = Field(default=None, description="Absent: the latest approval that stands.")


class Decisions(BaseModel):
    decisions: list[Decision]
    defaults: Configuration


class Saving(RunPlan):
    on_change: bool = False


class SavedList(BaseModel):
    saved: list[Saved]


class Webhook(BaseModel):
    address: SecretStr | None


@router.put("/conversations/{conversation_id}/messages/{message_id}/mark")
def mark(
    services: AppServices, user: ActingUser, conversation_id: str, message_id: str, given: Marking
) -> Mark:
    """Mark an answer right, or correct it, so that it can become a question of an evaluation."""
    return services.evaluations.marks.mark(user, conversation_id, message_id, **dict(given))


@router.delete("/conversations/{conversation_id}/messages/{message_id}/mark")
def unmark(services: AppServices, user: ActingUser, conversation_id: str, message_id: str) -> Deleted:
    services.evaluations.marks.unmark(user, conversation_id, message_id)
    return Deleted(deleted=message_id)


@router.get("/conversations/{conversation_id}/marks")
def list_marks(services: AppServices, user: ActingUser, conversation_id: str) -> MarkList:
    return MarkList(marks=services.evaluations.marks.of(user, conversation_id))


@router.post("/eval/questions/read")
def read_questions(user: ActingUser, file: UploadFile) -> Questions:
    """From JSON, JSON Lines, CSV, or text with a question on each line. Nothing is stored."""
    return Questions(questions=questions.read(file.filename or "", file.file.read()))


@router.get("/eval/questions/marked")
def marked_questions(services: AppServices, user: ActingUser, collection: str | None = None) -> Questions:
    return Questions(questions=services.evaluations.marks.cases(user, collection))


@router.post("/eval/questions/draft")
async def draft_questions(services: AppServices, user: ActingUser, wanted: Drafting) -> Questions:
    """A language model writes them, so they are model-labelled."""
    drafts = services.evaluations.drafts
    return Questions(questions=await drafts.wait(user, (await drafts.start(user, **dict(wanted))).id))


@router.post("/eval/drafts", status_code=202)
async def start_draft(services: AppServices, user: ActingUser, wanted: Drafting) -> Draft:
    """Have questions drafted, without waiting for them."""
    return await services.evaluations.drafts.start(user, **dict(wanted))


@router.get("/eval/drafts/{draft_id}")
def get_draft(services: AppServices, user: ActingUser, draft_id: str) -> Draft:
    return services.evaluations.drafts.get(user, draft_id)


@router.post("/eval/drafts/{draft_id}/stop")
def stop_draft(services: AppServices, user: ActingUser, draft_id: str) -> Draft:
    return services.evaluations.drafts.stop(user, draft_id)


@router.post("/eval/files")
def add_file(services: AppServices, user: ActingUser, file: UploadFile) -> StoredFile:
    """Keep a file outside the library, for a plan's `files`."""
    return StoredFile(id=services.evaluations.add_file(user, file.file))


@router.post("/eval/runs", status_code=202)
async def start_runs(services: AppServices, user: ActingUser, plan: RunPlan) -> Runs:
    """Queue a run for each configuration."""
    return Runs(runs=await services.evaluations.start(user, plan))


@router.get("/eval/runs")
def list_runs(services: AppServices, user: ActingUser) -> Runs:
    """Newest first."""
    return Runs(runs=services.evaluations.runs(user))


@router.get("/eval/runs/{run_id}")
def get_run(services: AppServices, user: ActingUser, run_id: str) -> Run:
    return services.evaluations.run(user, run_id)


@router.delete("/eval/runs/{run_id}")
def delete_run(services: AppServices, user: ActingUser, run_id: str) -> Deleted:
    services.evaluations.delete(user, run_id)
    return Deleted(deleted=run_id)


@router.get("/eval/runs/{run_id}/results")
def list_results(services: AppServices, user: ActingUser, run_id: str) -> Results:
    return Results(results=services.evaluations.results(user, run_id))


@router.get("/eval/runs/{run_id}/results/{position}")
def get_result(services: AppServices, user: ActingUser, run_id: str, position: int) -> Detail:
    """With its passages and its prompt."""
    return services.evaluations.detail(user, run_id, position)


@router.post("/eval/runs/{run_id}/stop")
def stop_run(services: AppServices, user: ActingUser, run_id: str) -> Run:
    return services.evaluations.stop(user, run_id)


@router.post("/eval/runs/{run_id}/resume", status_code=202)
def resume_run(services: AppServices, user: ActingUser, run_id: str) -> Run:
    return services.evaluations.resume(user, run_id)


@router.post("/eval/runs/{run_id}/repeat", status_code=202)
def repeat_run(services: AppServices, user: ActingUser, run_id: str) -> Run:
    """Start a new run like it, which reuses no answer."""
    return services.evaluations.repeat(user, run_id)


@router.get("/eval/runs/{run_id}/promote")
def promotion_effects(services: AppServices, user: ActingUser, run_id: str) -> Effects:
    """What promoting it would change, and for whom."""
    return services.evaluations.promotion.effects(user, run_id)


@router.post("/eval/runs/{run_id}/promote")
async def promote(services: AppServices, user: ActingUser, run_id: str, reason: Reason) -> Decision:
    """Make its configuration the default."""
    return await services.evaluations.promotion.approve(user, run_id, reason.why)


@router.post("/eval/runs/{run_id}/reject")
def reject(services: AppServices, user: ActingUser, run_id: str, reason: Reason) -> Decision:
    return services.evaluations.promotion.reject(user, run_id, reason.why)


@router.post("/eval/rollback")
def rollback(services: AppServices, user: ActingUser, wanted: Rollback) -> Decision:
    return services.evaluations.promotion.roll_back(user, wanted.why, wanted.decision_id)


@router.get("/eval/decisions")
def list_decisions(services: AppServices, user: ActingUser) -> Decisions:
    """Newest first, and the defaults that are in force."""
    return Decisions(
        decisions=services.evaluations.promotion.log(user), defaults=services.evaluations.defaults(user)
    )


@router.get("/eval/comparison")
def compare(services: AppServices, user: ActingUser, run_ids: RunIds) -> Comparison:
    return services.evaluations.compare(user, run_ids)


@router.get("/eval/export", response_class=Response)
def export(
    services: AppServices, user: ActingUser, run_ids: RunIds, format: ExportFormat = "json"
) -> Response:
    file = services.evaluations.export(user, run_ids, format)
    headers = {"Content-Disposition": f'attachment; filename="{file.file_name}"', "Cache-Control": "no-store"}
    return Response(file.text, media_type=file.media_type, headers=headers)


@router.get("/eval/prices")
def list_prices(services: AppServices, user: ActingUser) -> PriceList:
    return PriceList(prices=services.evaluations.prices.table(user))


@router.put("/eval/prices")
def set_prices(services: AppServices, user: ActingUser, table: PriceList) -> PriceList:
    return PriceList(prices=services.evaluations.prices.replace(user, table.prices))


@router.post("/eval/saved")
def save(services: AppServices, user: ActingUser, plan: Saving) -> Saved:
    """It replaces one of the same name. Without a `name`, never one on another collection."""
    kept = RunPlan(**{name: getattr(plan, name) for name in plan.model_fields_set - {"on_change"}})
    return services.evaluations.saved.save(user, kept, plan.on_change)


@router.get("/eval/saved")
def list_saved(services: AppServices, user: ActingUser) -> SavedList:
    return SavedList(saved=services.evaluations.saved.all(user))


@router.post("/eval/saved/{saved:path}/run", status_code=202)
async def rerun(services: AppServices, user: ActingUser, saved: str, fresh: bool = False) -> Runs:
    """By its name or id. With `fresh`, no answer is reused."""
    return Runs(runs=await services.evaluations.saved.rerun(user, saved, fresh))


@router.put("/eval/saved/{saved:path}/webhook")
def set_webhook(services: AppServices, user: ActingUser, saved: str, webhook: Webhook) -> Saved:
    """Null removes it. Only its host is ever shown again."""
    address = None if webhook.address is None else webhook.address.get_secret_value()
    return services.evaluations.saved.set_webhook(user, saved, address)


@router.delete("/eval/saved/{saved:path}")
def delete_saved(services: AppServices, user: ActingUser, saved: str) -> Deleted:
    services.evaluations.saved.delete(user, saved)
    return Deleted(deleted=saved)
