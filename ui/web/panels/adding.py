"""Documents that are not uploaded: links, pasted text and saved answers."""

from rag.library.texts import add_text
from rag.services import Services
from rag.types import User


class AddingActions:
    """Each gives what to tell the user."""

    def __init__(self, services: Services) -> None:
        self.services = services

    def add_link(self, user: User, collection: str, url: str) -> str:
        # As in a browser's address bar.
        url = url if "://" in url or not url.strip() else f"https://{url.strip()}"
        known = {record.id for record in self.services.library.scope(user, collection)}
        added = self.services.links.add(user, url, collection)
        return _refreshed(added.name, added.replaced) if added.id in known else f"Added “{added.name}”."

    def refresh_link(self, user: User, id: str) -> str:
        refreshed = self.services.links.refresh(user, id)
        return _refreshed(refreshed.name, refreshed.replaced)

    def paste_text(self, user: User, collection: str, text: str, title: str) -> str:
        return f"Added “{add_text(self.services.library, user, text, title, collection).name}”."

    def saved_answers_of(self, user: User, id: str) -> list[str]:
        return self.services.saved_answers.drawing_on(user, id)


class SavingActions:
    def __init__(self, services: Services) -> None:
        self.saved_answers = services.saved_answers

    def save_answer(self, user: User, conversation_id: str, answer_id: str, title: str) -> str:
        saved = self.saved_answers.save(user, conversation_id, answer_id, title)
        return f"Saved as “{saved.name}” in “{saved.collection}”."


def _refreshed(name: str, has_changed: bool) -> str:
    return f"Fetched a new version of “{name}”." if has_changed else f"“{name}” has not changed."
