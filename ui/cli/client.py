"""The commands' one way to the product: the HTTP API of whichever process owns the data folder."""

import json
import ssl
import time
from collections.abc import Generator
from contextlib import closing, suppress
from typing import Any, Self

import httpx
import truststore

from rag.characters import all_storable
from rag.errors import FootnoteError, Unavailable
from rag.settings import Settings
from ui.cli.owner import OWNER_SECONDS, Owner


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
