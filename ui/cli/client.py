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

from rag.characters import all_storable
from rag.errors import FootnoteError, InvalidInput, Unavailable
from rag.settings import Settings
from rag.vendors import VENDORS
from storage.errors import FolderInUse
from storage.folder import DataFolder

OWNER_SECONDS = 10.0  # for an owner that is starting to announce itself, or one that is ending to let go
PAUSE_SECONDS = 0.05


class Owner:
    """The server at RAG_URL, or else the process that owns the data folder. Without one, it starts one."""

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


class Client:
    """Sends the requests, and raises a refusal as the product's own error."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._owner = Owner(settings)
        is_secure = self._owner.url.startswith("https:")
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

    def patch(self, path: str, body: dict[str, Any]) -> Any:
        return self._send("PATCH", path, json=body).json()

    def post(self, path: str, **options: Any) -> Any:
        return self._send("POST", path, **options).json()

    def delete(self, path: str) -> Any:
        return self._send("DELETE", path, repeatable=False).json()

    def peek(self, path: str) -> Any:
        """None on any failure. For another thread, which leaves finding an owner to the main one."""
        with suppress(httpx.HTTPError):
            return self._http.get(self._owner.url + path, timeout=2).raise_for_status().json()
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

    def collection(self, given: str | None) -> str | None:
        """The caller's choice holds even when another process does the work. None leaves it to that one."""
        if given is None and "collection" in self.settings.model_fields_set:
            return self.settings.collection
        return given

    def provider_and_model(
        self, provider: str | None = None, model: str | None = None
    ) -> tuple[str | None, str | None]:
        provider = provider or self.settings.llm_provider
        models = {name: getattr(self.settings, f"{name}_model") for name in VENDORS}
        if model is None and any(models.values()):
            # A model's name belongs to one provider, so it matters which one will answer.
            provider = provider or self.get("/rag/provider")["provider"]
            model = models.get(provider)
        return provider, model

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self._http.close()
        self._owner.close()

    def _authorise(self, request: httpx.Request) -> httpx.Request:
        if secret := self._owner.secret():
            request.headers["Authorization"] = f"Bearer {secret}"
        return request

    def _send(
        self, method: str, path: str, *, repeatable: bool = True, stream: bool = False, **options: Any
    ) -> httpx.Response:
        deadline = None
        for part in options.keys() & {"json", "params", "data"}:  # an argument may hold undecodable bytes
            options[part] = all_storable(options[part], except_under=("password", "current"))
        while True:
            url = self._owner.url
            try:
                request = self._http.build_request(method, url + path, **options)
                return self._checked(self._http.send(request, stream=stream))
            except httpx.TransportError as error:
                if self.settings.url:
                    raise Unavailable(f"Footnote at {url} (RAG_URL) did not answer: {error}") from error
                deadline = deadline or time.monotonic() + OWNER_SECONDS
                may_retry = repeatable or isinstance(error, httpx.ConnectError)
                if self._owner.is_this_process or not may_retry or time.monotonic() > deadline:
                    raise Unavailable(f"Footnote at {url} stopped answering: {error}") from error
                self._owner.find_again()

    def _checked(self, response: httpx.Response) -> httpx.Response:
        if response.is_success:
            return response
        try:
            failure = json.loads(response.read())["error"]
            kind, message = failure["type"], failure["message"]
        except (ValueError, KeyError, TypeError):
            raise Unavailable(f"Footnote at {self._owner.url} answered {response.status_code}.") from None
        if kind in ("missing_key", "missing_address") and not self._owner.is_this_process:
            message += f" Footnote is running at {self._owner.url}, and reads variables only when it starts."
        if kind == "unauthorized":
            message = f"Footnote at {self._owner.url} needs a valid API token in RAG_TOKEN."
        raise FootnoteError(message, type=kind)
