"""What the composer's microphone needs to know."""

from rag.reading.speech.transcriber import LONGEST_CLIP_SECONDS
from rag.services import Services
from rag.types import User
from ui.web.bridge import Json


class DictationActions:
    def __init__(self, services: Services) -> None:
        self.transcriber = services.transcriber

    def dictation_state(self, user: User) -> Json:
        fetching = None
        if model := self.transcriber.fetching():
            share = f" ({model.progress:.0%})" if model.progress else ""
            fetching = f"{model.state.capitalize()} the speech model{share}. This happens once."
        return {"refusal": self.transcriber.refusal, "fetching": fetching, "longest": LONGEST_CLIP_SECONDS}
