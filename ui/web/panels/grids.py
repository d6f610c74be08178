"""The Review view. A grid's table is drawn by the script, which is sent its cells as text."""

import asyncio
import json
from collections.abc import Sequence
from typing import Literal

from pydantic import BaseModel, NonNegativeInt

from rag.grids import values
from rag.grids.columns import column_called, wording
from rag.grids.types import Cell, Estimate, Grid, Row
from rag.library.listing import matching
from rag.library.overview import overview_of
from rag.ops.privacy import Privacy
from rag.services import Services
from rag.types import Column, Filters, Source, User
from rag.vendors import QUOTES
from ui.web.bridge import Json
from ui.web.panels.evaluate import PlanningActions
from ui.web.panels.providers import privacy_lines
from ui.web.templating import render
from ui.web.ticks import Ticks

MOST_OFFERED = 200  # documents in the picker at once


class Work(BaseModel):
    """More cells to fill. `documents` and `columns` are those that are added, changed, or filled again."""

    kind: Literal["resume", "retry", "rerun", "refresh", "columns", "column", "documents"]
    documents: list[str] | None = None
    columns: list[Column] = []
    provider: str
    model: str | None = None


class GridPlanning:
    """Whatever fills cells, and what it will take."""

    def __init__(self, services: Services) -> None:
        self.services, self.grids = services, services.grids

    async def show_grid_model(self, user: User, provider: str | None, model: str | None) -> Json:
        return await PlanningActions(self.services).show_model(user, provider, model, writes=False)

    def list_column_sets(self, user: User) -> Json:
        sets = self.services.column_sets.list(user)
        return {"html": render("grids/sets.html", sets=sets), "sets": [each.model_dump() for each in sets]}

    def save_column_set(self, user: User, title: str, columns: list[Column]) -> None:
        self.services.column_sets.save(user, title, columns, replace=True)

    def delete_column_set(self, user: User, title: str) -> None:
        self.services.column_sets.delete(user, title)

    async def estimate_grid(
        self,
        user: User,
        collection: str,
        ticks: Ticks,
        columns: list[Column],
        provider: str,
        model: str | None,
    ) -> Json:
        def estimate() -> Estimate:
            excluded = self._unticked(user, collection, ticks)
            return self.grids.estimate(
                user, columns, collection=collection, excluded=excluded, provider=provider, model=model
            )

        return await self._cost(user, await asyncio.to_thread(estimate), provider, model)

    def create_grid(
        self,
        user: User,
        title: str,
        collection: str,
        ticks: Ticks,
        columns: list[Column],
        provider: str,
        model: str | None,
    ) -> str:
        excluded = self._unticked(user, collection, ticks)
        return self.grids.create(
            user,
            columns,
            name=title,
            collection=collection,
            excluded=excluded,
            provider=provider,
            model=model,
        ).id

    def grid_from_answer(self, user: User, conversation_id: str, answer_id: str) -> str:
        return self.services.answer_grids.create(user, conversation_id, answer_id).id

    def documents_beside_grid(self, user: User, grid_id: str, search: str = "") -> Json:
        """The first of those that match, and how many do."""
        ids = set(self.grids.new_documents(user, grid_id))
        overview = overview_of(self.services.library, user, self.grids.summary(user, grid_id).collection)
        found = [each for each in matching(overview, search, False, Filters()) if each.id in ids]
        shown = [{"id": each.id, "name": each.name} for each in found[:MOST_OFFERED]]
        return {"documents": shown, "total": len(found)}

    async def estimate_work(self, user: User, grid_id: str, work: Work) -> Json:
        def estimate() -> Estimate:
            cells = self._cells(user, self.grids.get(user, grid_id, light=True), work)
            # A new name for a column needs no model to be set up.
            provider, model = (work.provider, work.model) if any(cells.values()) else (QUOTES, None)
            return self.grids.estimate_cells(user, grid_id, cells, provider=provider, model=model)

        return await self._cost(user, await asyncio.to_thread(estimate), work.provider, work.model)

    def start_work(self, user: User, grid_id: str, work: Work) -> None:
        grids, by = self.grids, work.model_dump(include={"provider", "model"})
        columns = [each.id for each in work.columns] or None
        match work.kind:
            case "resume":
                grids.resume(user, grid_id, **by)
            case "retry":
                grids.retry(user, grid_id, work.documents, columns, **by)
            case "rerun":
                grids.rerun(user, grid_id, work.documents, columns, **by)
            case "refresh":
                grids.refresh(user, grid_id, **by)
            case "columns":
                grids.add_columns(user, grid_id, work.columns, **by)
            case "column":
                for column in work.columns:
                    grids.change_column(user, grid_id, column.id, column, **by)
            case "documents":
                grids.add_documents(user, grid_id, work.documents or [], **by)

    def _cells(self, user: User, grid: Grid, work: Work) -> dict[str, Sequence[Column]]:
        """The columns that the work would fill, by document."""
        if work.kind == "documents":
            added = {each.id for each in self.services.library.scope(user, grid.collection, work.documents)}
            return dict.fromkeys(added & set(self.grids.new_documents(user, grid.id)), grid.columns)
        if work.kind in ("columns", "column"):
            held = {each.id: wording(each) for each in grid.columns}
            new = [each for each in work.columns if wording(each) != held.get(each.id)]
            return {row.document_id: new for row in grid.rows}

        def is_wanted(row: Row, column: Column, cell: Cell) -> bool:
            why = {"resume": cell.waiting, "retry": cell.state == "failed", "refresh": row.stale}
            return why.get(work.kind, True) and (not work.columns or column.id in ids)

        ids = {each.id for each in work.columns}
        return {
            row.document_id: [
                c for c, cell in zip(grid.columns, row.cells, strict=True) if is_wanted(row, c, cell)
            ]
            for row in grid.rows
            if work.documents is None or row.document_id in work.documents
        }

    def _unticked(self, user: User, collection: str, ticks: Ticks) -> set[str]:
        library = self.services.library
        overview = overview_of(library, user, collection)
        unticked = overview.by_id.keys() - ticks.among(overview, ticks.selected(library, user, overview))
        # What could not be read has no box to untick. A grid of the whole collection sends no ticks.
        return unticked | overview.unusable if ticks.model_fields_set else unticked

    async def _cost(self, user: User, estimate: Estimate, provider: str, model: str | None) -> Json:
        exposure = await Privacy(self.services).of_grid(user, provider, model)
        html = render(
            "grids/cost.html", estimate=estimate, privacy=privacy_lines(user, exposure, subject=True)
        )
        return {"html": html, "uses_model": provider != QUOTES and estimate.cells > 0}


class GridActions:
    """Looking at grids, and what people do to them."""

    def __init__(self, services: Services) -> None:
        self.grids = services.grids

    def list_grids(self, user: User, collection: str) -> Json:
        grids = self.grids.list(user, collection)
        html = render("grids/list.html", grids=grids, collection=collection)
        return {"html": html, "working": any(each.status == "running" for each in grids)}

    def show_grid(self, user: User, grid_id: str, since: str = "", columns: Sequence[Column] = ()) -> Json:
        """All its `columns` and `rows`, or the changed `cells`, typed by the columns that the tab has."""
        changes = self.grids.changes(user, grid_id, since)
        view = changes.model_dump(
            include={"name", "status", "collection", "provider", "model", "revision", "stale"}
        )
        view |= {
            "writable": changes.may_change,
            "remarks": render("grids/remarks.html", grid=changes, quotes=QUOTES),
        }
        if (grid := changes.grid) is None:
            cells = [
                [each.document_id, each.column_id, _brief(column_called(columns, each.column_id), each.cell)]
                for each in changes.cells
            ]
            return view | {"cells": cells}
        rows = [
            {"id": row.document_id, "name": row.document, "cells": list(map(_brief, grid.columns, row.cells))}
            for row in grid.rows
        ]
        # As text, or FastAPI would walk through every cell to encode it.
        return view | {"columns": [each.model_dump() for each in grid.columns], "rows": json.dumps(rows)}

    def show_cell(
        self, user: User, grid_id: str, document_id: str, column: Column, title: str, stale: bool = False
    ) -> Json:
        cell = self.grids.cell(user, grid_id, document_id, column.id)
        return {
            "html": render(
                "grids/cell.html",
                cell=cell,
                column=column,
                text=values.shown_as(column, cell),
                title=title,
                stale=stale,
            ),
            "sources": [Source(**dict(each), n=n).model_dump() for n, each in enumerate(cell.sources, 1)],
            "quote": cell.quote and cell.quote.model_dump(),
        }

    def correct_cell(
        self, user: User, grid_id: str, document_id: str, column_id: str, value: str | None
    ) -> None:
        self.grids.correct(user, grid_id, document_id, column_id, value)

    def undo_correction(self, user: User, grid_id: str, document_id: str, column_id: str) -> None:
        self.grids.undo_correction(user, grid_id, document_id, column_id)

    def review_cell(self, user: User, grid_id: str, document_id: str, column_id: str, reviewed: bool) -> None:
        self.grids.review(user, grid_id, document_id, column_id, reviewed)

    def review_row(self, user: User, grid_id: str, document_id: str) -> None:
        """Those of its cells that have a result."""
        for column in self.grids.get(user, grid_id, light=True).columns:
            if self.grids.cell(user, grid_id, document_id, column.id).state in ("filled", "not_found"):
                self.grids.review(user, grid_id, document_id, column.id)

    def move_column(self, user: User, grid_id: str, column_id: str, position: NonNegativeInt) -> None:
        order = [
            each.id for each in self.grids.get(user, grid_id, light=True).columns if each.id != column_id
        ]
        self.grids.reorder_columns(user, grid_id, [*order[:position], column_id, *order[position:]])

    def remove_column(self, user: User, grid_id: str, column_id: str) -> None:
        self.grids.remove_column(user, grid_id, column_id)

    def remove_row(self, user: User, grid_id: str, document_id: str) -> None:
        self.grids.remove_documents(user, grid_id, [document_id])

    def stop_grid(self, user: User, grid_id: str) -> None:
        self.grids.stop(user, grid_id)

    def rename_grid(self, user: User, grid_id: str, title: str) -> None:
        self.grids.rename(user, grid_id, title)

    def delete_grid(self, user: User, grid_id: str) -> None:
        self.grids.delete(user, grid_id)


def _brief(column: Column, cell: Cell) -> Json:
    """Without what is false or missing, since a grid may have many thousands."""
    brief: Json = {
        name: True for name in ("unsure", "waiting", "reviewed", "corrected") if getattr(cell, name)
    }
    if cell.value is not None:
        rank, group, size = values.sort_key(column, cell.value)
        brief |= {"value": cell.value, "key": [group] if rank else [0, group, float(size)]}
    return brief | {"state": cell.state, "text": values.shown_as(column, cell)}
