"""Routes for review grids and column sets. A document or a column is given by its id or its name."""

from typing import Any
from urllib.parse import quote

from fastapi import APIRouter, Response, UploadFile
from pydantic import BaseModel, Field

from rag.grids import export
from rag.grids.column_files import LARGEST, read_columns
from rag.grids.types import Cell, ColumnSet, Estimate, Grid, GridChanges, GridSummary
from rag.results.files import MEDIA_TYPES
from rag.services import Services
from rag.types import Column, ColumnType, User
from ui.api.access import ActingUser, AppServices
from ui.api.documents import Deleted
from ui.api.middleware import UploadRoute

router = APIRouter(prefix="/rag", tags=["grids"], route_class=UploadRoute)


class ModelChoice(BaseModel):
    provider: str | None = Field(default=None, description="`quotes` uses no language model.")
    model: str | None = None


class Filling(ModelChoice):
    start: bool = Field(default=True, description="If false, the cells stay pending until it is resumed.")


class GridColumns(BaseModel):
    columns: list[Column] = []
    column_set: str | None = Field(default=None, description="A set whose columns go before `columns`.")

    def all(self, services: Services, user: User) -> list[Column]:
        of_set = [] if self.column_set is None else services.column_sets.get(user, self.column_set).columns
        return [*of_set, *self.columns]


class GridPlan(GridColumns, ModelChoice):
    collection: str | None = None
    documents: list[str] | None = Field(default=None, description="Names or ids. Absent means all.")
    excluded: list[str] = Field(default=[], description="The ids of documents to leave out.")


class NewGrid(GridPlan, Filling):
    name: str | None = None


class NewColumns(GridColumns, Filling):
    pass


class SomeRows(Filling):
    documents: list[str] | None = Field(default=None, description="Names or ids. Absent means all.")


class SomeCells(SomeRows):
    columns: list[str] | None = Field(default=None, description="Names or ids. Absent means all.")


class ColumnChange(Filling):
    name: str | None = None
    question: str | None = None
    type: ColumnType | None = None
    choices: list[str] | None = None


class GridName(BaseModel):
    name: str


class ColumnOrder(BaseModel):
    order: list[str] = Field(description="Each column once.")


class CellCorrection(BaseModel):
    document: str
    column: str
    value: str | None = Field(description="It is read as the column's type. Null says that there is none.")


class CellReview(BaseModel):
    document: str
    column: str
    reviewed: bool = True


class GridList(BaseModel):
    grids: list[GridSummary]


class DocumentIds(BaseModel):
    documents: list[str]


class ColumnSetList(BaseModel):
    column_sets: list[ColumnSet]


class ColumnList(BaseModel):
    columns: list[Column]


def _given(body: BaseModel | None, *left_out: str) -> dict[str, Any]:
    return body.model_dump(exclude=set(left_out)) if body else {}


@router.post("/grids", status_code=202)
def create_grid(services: AppServices, user: ActingUser, wanted: NewGrid) -> Grid:
    """It is given at once, and its cells fill in."""
    options = _given(wanted, *GridColumns.model_fields)
    return services.grids.create(user, wanted.all(services, user), **options)


@router.post("/grids/estimate")
def estimate_grid(services: AppServices, user: ActingUser, plan: GridPlan) -> Estimate:
    """What making it would take. No text is sent to a model."""
    return services.grids.estimate(user, plan.all(services, user), **_given(plan, *GridColumns.model_fields))


@router.get("/grids")
def list_grids(services: AppServices, user: ActingUser, collection: str | None = None) -> GridList:
    """Of all collections, unless one is named. The one that changed last comes first."""
    return GridList(grids=services.grids.list(user, collection))


@router.get("/grids/{grid_id}")
def get_grid(services: AppServices, user: ActingUser, grid_id: str, light: bool = False) -> Grid:
    """`light` leaves out the cells' `sources`."""
    return services.grids.get(user, grid_id, light=light)


@router.get("/grids/{grid_id}/summary")
def grid_summary(services: AppServices, user: ActingUser, grid_id: str) -> GridSummary:
    return services.grids.summary(user, grid_id)


@router.get("/grids/{grid_id}/changes")
def grid_changes(services: AppServices, user: ActingUser, grid_id: str, since: str = "") -> GridChanges:
    """Since the `revision` of a grid, or of earlier changes."""
    return services.grids.changes(user, grid_id, since)


@router.get("/grids/{grid_id}/estimate")
def estimate_pending(
    services: AppServices,
    user: ActingUser,
    grid_id: str,
    provider: str | None = None,
    model: str | None = None,
) -> Estimate:
    """What resuming it would take."""
    return services.grids.estimate_pending(user, grid_id, provider=provider, model=model)


@router.get("/grids/{grid_id}/export", response_class=Response)
def export_grid(
    services: AppServices, user: ActingUser, grid_id: str, format: export.Format = "xlsx"
) -> Response:
    grid = services.grids.get(user, grid_id)
    named = f"filename=\"review.{format}\"; filename*=utf-8''{quote(export.file_name(grid, format))}"
    headers = {"Content-Disposition": f"attachment; {named}", "Cache-Control": "no-store"}
    return Response(export.to_file(grid, format), headers=headers, media_type=MEDIA_TYPES[format])


@router.patch("/grids/{grid_id}")
def rename_grid(services: AppServices, user: ActingUser, grid_id: str, new: GridName) -> Grid:
    return services.grids.rename(user, grid_id, new.name)


@router.delete("/grids/{grid_id}")
def delete_grid(services: AppServices, user: ActingUser, grid_id: str) -> Deleted:
    services.grids.delete(user, grid_id)
    return Deleted(deleted=grid_id)


@router.post("/grids/{grid_id}/stop")
def stop_grid(services: AppServices, user: ActingUser, grid_id: str) -> Grid:
    return services.grids.stop(user, grid_id)


@router.post("/grids/{grid_id}/resume")
def resume_grid(
    services: AppServices, user: ActingUser, grid_id: str, choice: ModelChoice | None = None
) -> Grid:
    """Fills all that is pending."""
    return services.grids.resume(user, grid_id, **_given(choice))


@router.post("/grids/{grid_id}/retry")
def retry_cells(
    services: AppServices, user: ActingUser, grid_id: str, which: SomeCells | None = None
) -> Grid:
    """Fills failed cells again."""
    return services.grids.retry(user, grid_id, **_given(which))


@router.post("/grids/{grid_id}/rerun")
def rerun_cells(
    services: AppServices, user: ActingUser, grid_id: str, which: SomeCells | None = None
) -> Grid:
    """Fills cells again, whatever their state. Each keeps its value until then, and its correction."""
    return services.grids.rerun(user, grid_id, **_given(which))


@router.post("/grids/{grid_id}/refresh")
def refresh_rows(
    services: AppServices, user: ActingUser, grid_id: str, which: SomeRows | None = None
) -> Grid:
    """Fills stale rows again."""
    return services.grids.refresh(user, grid_id, **_given(which))


@router.post("/grids/{grid_id}/columns")
def add_columns(services: AppServices, user: ActingUser, grid_id: str, new: NewColumns) -> Grid:
    options = _given(new, *GridColumns.model_fields)
    return services.grids.add_columns(user, grid_id, new.all(services, user), **options)


@router.patch("/grids/{grid_id}/columns/{column:path}")
def change_column(
    services: AppServices, user: ActingUser, grid_id: str, column: str, change: ColumnChange
) -> Grid:
    """Fields that are left out stay. A new name alone computes nothing."""
    new = Column.model_construct(**change.model_dump(include=set(Column.model_fields), exclude_none=True))
    return services.grids.change_column(user, grid_id, column, new, **_given(change, *Column.model_fields))


@router.delete("/grids/{grid_id}/columns/{column:path}")
def remove_column(services: AppServices, user: ActingUser, grid_id: str, column: str) -> Grid:
    return services.grids.remove_column(user, grid_id, column)


@router.put("/grids/{grid_id}/order")
def reorder_columns(services: AppServices, user: ActingUser, grid_id: str, new: ColumnOrder) -> Grid:
    return services.grids.reorder_columns(user, grid_id, new.order)


@router.get("/grids/{grid_id}/new-documents")
def new_documents(services: AppServices, user: ActingUser, grid_id: str) -> DocumentIds:
    """The collection's documents that it has no row for."""
    return DocumentIds(documents=services.grids.new_documents(user, grid_id))


@router.post("/grids/{grid_id}/documents")
def add_rows(services: AppServices, user: ActingUser, grid_id: str, which: SomeRows | None = None) -> Grid:
    return services.grids.add_documents(user, grid_id, **_given(which))


@router.delete("/grids/{grid_id}/documents/{document:path}")
def remove_row(services: AppServices, user: ActingUser, grid_id: str, document: str) -> Grid:
    """The document stays in its collection."""
    return services.grids.remove_documents(user, grid_id, [document])


@router.get("/grids/{grid_id}/cell")
def get_cell(services: AppServices, user: ActingUser, grid_id: str, document: str, column: str) -> Cell:
    return services.grids.cell(user, grid_id, document, column)


@router.put("/grids/{grid_id}/correction")
def correct_cell(services: AppServices, user: ActingUser, grid_id: str, given: CellCorrection) -> Cell:
    return services.grids.correct(user, grid_id, given.document, given.column, given.value)


@router.delete("/grids/{grid_id}/correction")
def undo_correction(
    services: AppServices, user: ActingUser, grid_id: str, document: str, column: str
) -> Cell:
    return services.grids.undo_correction(user, grid_id, document, column)


@router.put("/grids/{grid_id}/review")
def review_cell(services: AppServices, user: ActingUser, grid_id: str, given: CellReview) -> Cell:
    return services.grids.review(user, grid_id, given.document, given.column, given.reviewed)


@router.get("/column-sets")
def list_column_sets(services: AppServices, user: ActingUser) -> ColumnSetList:
    return ColumnSetList(column_sets=services.column_sets.list(user))


@router.post("/column-sets/read")
def read_column_file(user: ActingUser, file: UploadFile) -> ColumnList:
    """From CSV, JSON, TOML, or a question on each line. Nothing is stored."""
    return ColumnList(columns=read_columns(file.filename or "", file.file.read(LARGEST + 1)))


@router.get("/column-sets/{set_name:path}")
def get_column_set(services: AppServices, user: ActingUser, set_name: str) -> ColumnSet:
    return services.column_sets.get(user, set_name)


@router.put("/column-sets/{set_name:path}")
def save_column_set(services: AppServices, user: ActingUser, set_name: str, given: ColumnList) -> ColumnSet:
    """It replaces the user's set of that name."""
    return services.column_sets.save(user, set_name, given.columns, replace=True)


@router.delete("/column-sets/{set_name:path}")
def delete_column_set(services: AppServices, user: ActingUser, set_name: str) -> Deleted:
    services.column_sets.delete(user, set_name)
    return Deleted(deleted=set_name)
