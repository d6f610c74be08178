"""The signed-in user's account, and who a collection is shared with."""

from rag.services import Services
from rag.teams.access import EVERYONE, Share
from rag.types import User
from ui.web.bridge import Json
from ui.web.templating import render


class TeamActions:
    def __init__(self, services: Services) -> None:
        self.services = services

    def who_am_i(self, user: User) -> Json:
        return {"name": user.name, "isAdmin": user.is_admin}

    def show_account(self, user: User) -> Json:
        return self._account(user)

    def add_token(self, user: User, label: str) -> Json:
        return self._account(user, self.services.tokens.add(user, label).token)

    def revoke_token(self, user: User, id: str) -> Json:
        self.services.tokens.revoke(user, id)
        return self._account(user)

    def change_password(self, user: User, current: str, password: str) -> None:
        self.services.accounts.set_password(user, user.name or "", password, current)

    def show_shares(self, user: User, collection: str) -> Json:
        given = {share.user: share.given for share in self.services.sharing.of(user, collection)}
        others = [each.name for each in self.services.accounts.all(user) if each.name != user.name]
        values = {"collection": collection, "given": given, "others": sorted(others), "everyone": EVERYONE}
        return {"html": render("team/shares.html", user=user, **values)}

    def set_share(self, user: User, collection: str, share: Share) -> Json:
        self.services.sharing.set(user, collection, share)
        return self.show_shares(user, collection)

    def _account(self, user: User, new_token: str | None = None) -> Json:
        tokens = self.services.tokens.all(user)
        return {"html": render("team/account.html", user=user, tokens=tokens, new_token=new_token)}
