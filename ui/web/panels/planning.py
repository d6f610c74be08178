"""The Evaluate tab's form: which questions, and who answers them."""

from pydantic import Base64Bytes, PositiveInt

from rag.errors import NotFound
from rag.evaluation.shapes import Case, Configuration, Judge, Plan
from rag.ops.privacy import Privacy
from rag.services import Services
from rag.types import User
from ui.web.bridge import Json
from ui.web.panels.providers import picker_values, privacy_lines
from ui.web.templating import render


class PlanningActions:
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
        return self.show_questions(user, self.services.evaluations.read_questions(user, name, data))

    def marked_questions(self, user: User, collection: str) -> Json:
        cases = self.services.evaluations.marked_questions(user, collection)
        if not cases:
            raise NotFound(
                f"No answer in “{collection}” has been marked right or corrected. "
                "Use the thumbs below an answer in the chat."
            )
        return self.show_questions(user, cases)

    async def draft_questions(
        self, user: User, collection: str, count: PositiveInt, provider: str, model: str | None
    ) -> Json:
        cases = await self.services.evaluations.draft_questions(user, collection, count, provider, model)
        return self.show_questions(user, cases)

    def show_questions(self, user: User, cases: list[Case]) -> Json:
        """The tab keeps them until it starts a run."""
        return {
            "html": render("evaluate/questions.html", cases=cases),
            "cases": [case.model_dump(mode="json") for case in cases],
        }

    async def start_runs(self, user: User, plan: Plan) -> list[str]:
        return [run.id for run in await self.services.evaluations.start(user, plan)]

    def save_evaluation(self, user: User, plan: Plan, on_change: bool) -> str:
        return self.services.evaluations.save(user, plan, on_change, spare_others=True).id
