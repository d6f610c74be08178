"""The Evaluate tab."""

import asyncio

from markupsafe import Markup
from pydantic import Base64Bytes, NonNegativeInt, PositiveInt

from rag.errors import FootnoteError, NotFound
from rag.evaluation import export, questions
from rag.evaluation.figures import HEADLINE
from rag.evaluation.types import Case, Configuration, ExportFormat, Judge, Price, Run, RunPlan
from rag.jobs import UNFINISHED
from rag.ops.privacy import Exposure, Privacy
from rag.services import Services
from rag.types import User
from ui.web.bridge import Json
from ui.web.markdown import render_answer
from ui.web.panels.providers import picker_values, privacy_lines
from ui.web.templating import render

AT_ONCE = 50
NOT_MEASURED = "–"


class PlanningActions:
    """The form: which questions, and who answers them."""

    def __init__(self, services: Services) -> None:
        self.services = services

    def show_form(self, user: User) -> Json:
        return {"html": render("evaluate/form.html", defaults=self.services.evaluations.defaults(user))}

    async def show_model(
        self,
        user: User,
        provider: str | None,
        model: str | None,
        writes: bool,
        embedding_model: str | None = None,
        judge: Judge | None = None,
    ) -> Json:
        """`writes`: it drafts or judges, so only a language model will do. Otherwise it answers in a run.

        Looking changes nothing in the chat.
        """
        providers, privacy = self.services.providers, Privacy(self.services)
        infos = [info for info in providers.infos() if not (writes and info.name == "quotes")]
        provider = provider or await providers.current(user)
        if provider not in (info.name for info in infos):
            provider, model = infos[0].name, None
        state = await providers.state(user, provider, model)
        tried = Configuration(provider=provider, model=state.model, embedding_model=embedding_model)
        exposure = await (
            privacy.of_call(user, provider, state.model) if writes else privacy.of_run(user, tried, judge)
        )
        values = picker_values(state) | {"privacy": privacy_lines(user, exposure)}
        html = render("evaluate/model.html", infos=infos, **values)
        return {"html": html, "provider": provider, "model": state.model}

    def read_questions(self, user: User, name: str, data: Base64Bytes) -> Json:
        return self.show_questions(user, questions.read(name, data))

    def marked_questions(self, user: User, collection: str) -> Json:
        cases = self.services.evaluations.marks.cases(user, collection)
        if not cases:
            raise NotFound(
                f"No answer in “{collection}” has been marked right or corrected. "
                "Use the menu below an answer in the chat."
            )
        return self.show_questions(user, cases)

    async def start_draft(
        self, user: User, collection: str, count: PositiveInt, provider: str, model: str | None
    ) -> str:
        return (await self.services.evaluations.drafts.start(user, collection, count, provider, model)).id

    def show_draft(self, user: User, id: str) -> Json:
        """Its progress, and at the end its questions."""
        draft = self.services.evaluations.drafts.get(user, id)
        if draft.status in UNFINISHED:
            return {"html": render("evaluate/drafting.html", draft=draft)}
        if draft.error and not draft.questions:
            raise FootnoteError(draft.error.message)
        return self.show_questions(user, draft.questions)

    def stop_draft(self, user: User, id: str) -> None:
        self.services.evaluations.drafts.stop(user, id)

    def show_questions(self, user: User, cases: list[Case]) -> Json:
        """The tab keeps them until it starts a run."""
        return {
            "html": render("evaluate/questions.html", cases=cases),
            "cases": [case.model_dump(mode="json") for case in cases],
        }

    async def start_runs(self, user: User, plan: RunPlan) -> list[str]:
        return [run.id for run in await self.services.evaluations.start(user, plan)]

    def save_evaluation(self, user: User, plan: RunPlan, on_change: bool) -> str:
        return self.services.evaluations.saved.save(user, plan, on_change, spare_others=True).id


class RunActions:
    """Runs: their progress, figures and misses, alone and side by side."""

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
            if everything or result.cause or result.error or result.unsure or result.correct is False
        ]
        values = {"run": run, "results": results, "everything": everything, "most": pages * AT_ONCE}
        return {"html": render("evaluate/run.html", headline=HEADLINE, **values), "working": _busy([run])}

    def show_result(self, user: User, id: str, position: NonNegativeInt) -> Json:
        detail = self.services.evaluations.detail(user, id, position)
        body = render_answer(detail.answer.answer, ()) if detail.answer else ""
        return {"html": render("evaluate/result.html", detail=detail, body=body)}

    def show_comparison(self, user: User, ids: list[str], pages: PositiveInt = 1) -> Json:
        comparison = self.services.evaluations.compare(user, ids)
        rows = zip(*(run.figures for run in comparison.runs), strict=True)
        html = render(
            "evaluate/comparison.html",
            runs=comparison.runs,
            contrasts=comparison.contrasts,
            figures=[row[0] for row in rows if any(figure.text != NOT_MEASURED for figure in row)],
            headline=HEADLINE,
            plots=[Markup(export.plot(comparison.runs, against)) for against in export.AXES],
            most=pages * AT_ONCE,
        )
        return {"html": html, "working": _busy(comparison.runs)}

    def stop_run(self, user: User, id: str) -> None:
        self.services.evaluations.stop(user, id)

    def resume_run(self, user: User, id: str) -> None:
        self.services.evaluations.resume(user, id)

    def repeat_run(self, user: User, id: str) -> list[str]:
        return [self.services.evaluations.repeat(user, id).id]

    def delete_run(self, user: User, id: str) -> None:
        self.services.evaluations.delete(user, id)

    def export_runs(self, user: User, ids: list[str], format: ExportFormat) -> Json:
        return self.services.evaluations.export(user, ids, format)._asdict()


def _busy(runs: list[Run]) -> bool:
    return any(run.status in UNFINISHED for run in runs)


class DecidingActions:
    """What the tab keeps: decisions on runs, saved evaluations, and prices."""

    def __init__(self, services: Services) -> None:
        self.services = services

    def promotion_effects(self, user: User, id: str) -> Json:
        return self.services.evaluations.promotion.effects(user, id).model_dump()

    async def promote_run(self, user: User, id: str, why: str) -> list[str]:
        return (await self.services.evaluations.promotion.approve(user, id, why)).notices

    def reject_run(self, user: User, id: str, why: str) -> list[str]:
        return self.services.evaluations.promotion.reject(user, id, why).notices

    def roll_back(self, user: User, id: int, why: str) -> list[str]:
        return self.services.evaluations.promotion.roll_back(user, why, id).notices

    def show_log(self, user: User, notices: tuple[str, ...] = ()) -> Json:
        """`notices` are those of the decision just made."""
        decisions = self.services.evaluations.promotion.log(user)
        return {"html": render("evaluate/log.html", decisions=decisions, notices=notices)}

    async def show_saved(self, user: User) -> Json:
        privacy, shown = Privacy(self.services), []
        for saved in await asyncio.to_thread(lambda: self.services.evaluations.saved.all(user)):
            exposures = [await privacy.of_run(user, each, saved.judge) for each in saved.configurations]
            whole = sum(exposures, Exposure())
            once = Exposure(tuple(dict.fromkeys(whole.recipients)), whole.certain)
            shown.append((saved, privacy_lines(user, once, subject=True)))
        return {"html": render("evaluate/saved.html", evaluations=shown)}

    async def rerun_saved(self, user: User, id: str) -> list[str]:
        return [run.id for run in await self.services.evaluations.saved.rerun(user, id)]

    def set_webhook(self, user: User, id: str, address: str | None) -> None:
        self.services.evaluations.saved.set_webhook(user, id, address)

    def delete_saved(self, user: User, id: str) -> None:
        self.services.evaluations.saved.delete(user, id)

    def show_prices(self, user: User) -> Json:
        infos = [info for info in self.services.providers.infos() if info.name != "quotes"]
        prices = self.services.evaluations.prices.table(user)
        return {"html": render("evaluate/prices.html", prices=prices, infos=infos)}

    def save_prices(self, user: User, prices: list[Price]) -> None:
        self.services.evaluations.prices.replace(user, prices)

    def default_mode(self, user: User) -> str | None:
        return self.services.evaluations.defaults(user).mode
