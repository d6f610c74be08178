"""The commands' one way to the product: the HTTP API of whichever process owns the data folder."""

import json
import re
import ssl
import time
from collections.abc import Generator
from contextlib import ExitStack, closing, suppress
from typing import Any, Self

import httpx
import truststore

from rag.errors import FootnoteError, InvalidInput, Unavailable
from rag.settings import Settings
from storage.errors import FolderInUse
from storage.folder import DataFolder

OWNER_SECONDS = 10.0  # for an owner that is starting to announce itself, or one that is ending to let go
PAUSE_SECONDS = 0.05


class Client:
    """Goes through the running Footnote. If there is none, it starts the API in this process."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._own = ExitStack()
        self._is_owner = False
        self._own_pass: str | None = None
        self._token = _token(settings)
        self._url = self._find_owner()
        is_secure = self._url.startswith("https:")
        self._http = httpx.Client(
            auth=self._authorise,
            trust_env=is_secure,  # a proxy would see plain HTTP's token, and cannot reach loopback
            verify=is_secure and truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
            timeout=httpx.Timeout(None, connect=10),  # an answer may take any time
        )

    def get(self, path: str, **parameters: str | list[str] | None) -> Any:
        return json.loads(self.download(path, **parameters))

    def download(self, path: str, **parameters: str | list[str] | None) -> bytes:
        given = {name: value for name, value in parameters.items() if value is not None}
        return self._send("GET", path, params=given).content

    def put(self, path: str, body: dict[str, Any]) -> Any:
        return self._send("PUT", path, json=body).json()

    def post(self, path: str, **options: Any) -> Any:
        return self._send("POST", path, **options).json()

    def delete(self, path: str) -> Any:
        return self._send("DELETE", path, repeatable=False).json()

    def peek(self, path: str) -> Any:
        """None on any failure. For another thread, which leaves finding an owner to the main one."""
        with suppress(httpx.HTTPError):
            return self._http.get(self._url + path, timeout=2).raise_for_status().json()
        return None

    def events(self, path: str, body: dict[str, Any]) -> Generator[tuple[str, Any], None, None]:
        """Server-sent events, as name and data. Closing it hangs up, which stops the answer."""
        with closing(self._send("POST", path, json=body, repeatable=False, stream=True)) as response:
            name = ""
            with suppress(httpx.TransportError):  # the caller sees that the last event is missing
                for line in response.iter_lines():
                    field, _, value = line.partition(": ")
                    if field == "event":
                        name = value
                    elif field == "data":
                        yield name, json.loads(value)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self._http.close()
        self._own.close()

    def _authorise(self, request: httpx.Request) -> httpx.Request:
        secret = self._token or self._own_pass
        if not (secret or self.settings.url):  # read anew, since each owner has its own
            secret = DataFolder(self.settings.data_dir).owners_pass()
        if secret:
            request.headers["Authorization"] = f"Bearer {secret}"
        return request

    def _send(
        self, method: str, path: str, *, repeatable: bool = True, stream: bool = False, **options: Any
    ) -> httpx.Response:
        deadline = None
        while True:
            try:
                request = self._http.build_request(method, self._url + path, **options)
                return self._checked(self._http.send(request, stream=stream))
            except httpx.TransportError as error:
                # The owner may have been another command, which has now finished.
                deadline = deadline or time.monotonic() + OWNER_SECONDS
                may_retry = repeatable or isinstance(error, httpx.ConnectError)
                if self.settings.url:
                    raise Unavailable(f"Footnote at {self._url} (RAG_URL) did not answer: {error}") from error
                if self._is_owner or not may_retry or time.monotonic() > deadline:
                    raise Unavailable(f"Footnote at {self._url} stopped answering: {error}") from error
                time.sleep(PAUSE_SECONDS)
                self._url = self._find_owner()

    def _checked(self, response: httpx.Response) -> httpx.Response:
        if response.is_success:
            return response
        try:
            failure = json.loads(response.read())["error"]
            kind, message = failure["type"], failure["message"]
        except (ValueError, KeyError, TypeError):
            raise Unavailable(f"Footnote at {self._url} answered {response.status_code}.") from None
        if kind in ("missing_key", "missing_address") and not self._is_owner:
            message += f" Footnote is running at {self._url}, and reads variables only when it starts."
        if kind == "unauthorized":
            message = f"Footnote at {self._url} needs a valid API token in RAG_TOKEN."
        raise FootnoteError(message, type=kind)

    def _find_owner(self) -> str:
        if self.settings.url:
            return _address(self.settings.url)
        if self.settings.shared:  # nobody owns it, so this command joins the others
            return self._become_owner()
        folder = DataFolder(self.settings.data_dir)
        deadline = time.monotonic() + OWNER_SECONDS
        while True:
            try:
                folder.acquire()
                folder.release()
                return self._become_owner()
            except FolderInUse:
                if address := folder.address():
                    return address
                if time.monotonic() > deadline:  # a Python program has it open, and serves no API
                    raise
                time.sleep(PAUSE_SECONDS)

    def _become_owner(self) -> str:
        from rag.services import Services
        from ui.server import background_api

        services = self._own.enter_context(Services(self.settings))
        url = self._own.enter_context(background_api(services))
        self._is_owner, self._own_pass = True, services.sessions.folder_pass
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
