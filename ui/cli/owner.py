"""Finds the Footnote that a command talks to, and how to be let in. If none is running, it starts one."""

import re
import time
from contextlib import ExitStack, suppress

import httpx

from rag.errors import InvalidInput
from rag.settings import Settings
from storage.errors import FolderInUse
from storage.folder import DataFolder

OWNER_SECONDS = 10.0  # for an owner that is starting to announce itself, or one that is ending to let go
PAUSE_SECONDS = 0.05


class Owner:
    """The server at RAG_URL, or else the process that owns the data folder."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._folder = DataFolder(settings.data_dir)
        self._token = _token(settings)
        self._started = ExitStack()
        self._own_pass: str | None = None
        self.url = self._find()

    @property
    def is_this_process(self) -> bool:
        return self._own_pass is not None

    def secret(self) -> str | None:
        secret = self._token or self._own_pass
        if secret or self._settings.url:
            return secret
        return self._folder.owners_pass()  # read anew, since each owner has its own

    def find_again(self) -> None:
        """The owner may have been another command, which has now finished."""
        time.sleep(PAUSE_SECONDS)
        self.url = self._find()

    def close(self) -> None:
        self._started.close()

    def _find(self) -> str:
        if self._settings.url:
            return _address(self._settings.url)
        if self._settings.shared:  # nobody owns it, so this command joins the others
            return self._start()
        deadline = time.monotonic() + OWNER_SECONDS
        while True:
            try:
                self._folder.acquire()
                self._folder.release()
                return self._start()
            except FolderInUse:
                if address := self._folder.address():
                    return address
                if time.monotonic() > deadline:  # a Python program has it open, and serves no API
                    raise
                time.sleep(PAUSE_SECONDS)

    def _start(self) -> str:
        from rag.services import Services
        from ui.server import background_api

        services = self._started.enter_context(Services(self._settings))
        url = self._started.enter_context(background_api(services))
        self._own_pass = services.sessions.folder_pass
        return url


def _token(settings: Settings) -> str | None:
    token = settings.token.get_secret_value() if settings.token else None
    if token and not re.fullmatch(r"[!-~]+", token):
        raise InvalidInput("RAG_TOKEN holds a space or an odd character. Copy it again.")
    return token


def _address(given: str) -> str:
    with suppress(httpx.InvalidURL):
        url = httpx.URL(given)
        if url.scheme in ("http", "https") and url.host and not (url.userinfo or url.query or url.fragment):
            return str(url).rstrip("/")
    raise InvalidInput("RAG_URL is not a valid address. Write it as https://host or https://host/path.")
