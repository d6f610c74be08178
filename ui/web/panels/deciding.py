"""What the Evaluate tab keeps: decisions on runs, saved evaluations, and prices."""

from rag.evaluation.shapes import Price
from rag.services import Services
from rag.types import User
from ui.web.bridge import Json
from ui.web.templating import render


class DecidingActions:
    def __init__(self, services: Services) -> None:
        self.services = services

    async def promote_run(self, user: User, id: str, why: str) -> list[str]:
        return (await self.services.evaluations.promote(user, id, why)).notices

    def reject_run(self, user: User, id: str, why: str) -> list[str]:
        return self.services.evaluations.reject(user, id, why).notices

    def roll_back(self, user: User, id: int, why: str) -> list[str]:
        return self.services.evaluations.rollback(user, why, id).notices

    def show_log(self, user: User, notices: tuple[str, ...] = ()) -> Json:
        """`notices` are those of the decision just made."""
        decisions = self.services.evaluations.decisions(user)
        return {"html": render("evaluate/log.html", decisions=decisions, notices=notices)}

    def show_saved(self, user: User) -> Json:
        return {"html": render("evaluate/saved.html", evaluations=self.services.evaluations.saved(user))}

    async def rerun_saved(self, user: User, id: str) -> list[str]:
        return [run.id for run in await self.services.evaluations.rerun(user, id)]

    def set_webhook(self, user: User, id: str, address: str | None) -> None:
        self.services.evaluations.set_webhook(user, id, address)

    def delete_saved(self, user: User, id: str) -> None:
        self.services.evaluations.delete_saved(user, id)

    def show_prices(self, user: User) -> Json:
        infos = [info for info in self.services.providers.infos() if info.name != "quotes"]
        prices = self.services.evaluations.prices(user)
        return {"html": render("evaluate/prices.html", prices=prices, infos=infos)}

    def save_prices(self, user: User, prices: list[Price]) -> None:
        self.services.evaluations.set_prices(user, prices)

    def default_mode(self, user: User) -> str | None:
        return self.services.evaluations.defaults(user).mode
