"""Finds every route and page event of the app, and calls each with values chosen by parameter name."""

import inspect
import itertools
import json
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from unittest.mock import patch
from urllib.parse import quote
from uuid import uuid4

from fastapi.testclient import TestClient

from ui.api.app import create_api
from ui.web import bridge, page
from ui.web.page import mount_page


@dataclass
class Reply:
    text: str
    status: int = 200
    error: str | None = None


@dataclass
class WayIn:
    name: str
    required: list[str]
    optional: list[str]
    call: object  # takes the arguments and the headers, and gives a Reply

    def variants(self, values):
        """Optional ones come one at a time, or the first check would hide a missing second."""
        unknown = [name for name in self.required if name not in values]
        assert not unknown, f"{self.name} is new: give the test a value for {unknown}"
        for extra in [[], *([name] for name in self.optional if name in values)]:
            names = self.required + extra
            for chosen in itertools.product(*(values[name] for name in names)):
                yield dict(zip(names, chosen, strict=True))


@contextmanager
def opened(services):
    """Gives the client, and the ways in."""
    with patch.object(page, "panel", wraps=page.panel) as panel:
        app = mount_page(create_api(services), services)
    with TestClient(app, "http://localhost", follow_redirects=False, raise_server_exceptions=False) as client:
        yield (
            client,
            partial(_routes, client, app.openapi()),
            partial(_page_events, client, panel.call_args_list),
        )


def _routes(client, api):
    for path, methods in api["paths"].items():
        for method, operation in methods.items():
            places = {each["name"]: each["in"] for each in operation.get("parameters", [])}
            required = [each["name"] for each in operation.get("parameters", []) if each["required"]]
            for kind, content in operation.get("requestBody", {}).get("content", {}).items():
                if content["schema"].get("format") == "binary":  # a file as the body has no fields
                    continue
                reference = content["schema"].get("anyOf", [content["schema"]])[0]["$ref"]
                body = api["components"]["schemas"][reference.rpartition("/")[2]]
                places |= dict.fromkeys(body["properties"], kind)
                required += body.get("required", [])
            optional = [name for name in places if name not in required]
            call = partial(_request, client, method.upper(), path, places)
            yield WayIn(f"{method.upper()} {path}", required, optional, call)


def _request(client, method, path, places, arguments, headers):
    def placed(where):
        return {name: value for name, value in arguments.items() if places[name] == where}

    form = placed("multipart/form-data")
    files = {name: ("questions.jsonl", value) for name, value in form.items() if isinstance(value, bytes)}
    response = client.request(
        method,
        path.format_map({name: quote(str(value)) for name, value in placed("path").items()}),
        params=placed("query"),
        json=placed("application/json") if "application/json" in places.values() else None,
        data={name: value for name, value in form.items() if name not in files} or None,
        files=files or None,
        headers=headers,
    )
    failed = response.is_error or "event: error" in response.text
    return Reply(response.text, response.status_code, response.text if failed else None)


def _page_events(client, panels, headers):
    config = client.get("/config", headers=headers).json()
    owners = {
        name: each["id"] for each in config["components"] for name in each["props"].get("server_fns") or []
    }
    streams = {each["api_name"]: each["id"] for each in config["dependencies"]}
    groups = dict.fromkeys(group for made in panels for group in made.args[1:])
    functions = [action for group in groups for action in bridge.actions_of(group)]
    functions += [stream for made in panels for stream in made.kwargs.values()]
    named = client.get("/gradio_api/info", headers=headers).json()["named_endpoints"]
    endpoints = {name.removeprefix("/"): each["parameters"] for name, each in named.items()}
    assert {function.__name__ for function in functions} == owners.keys() | streams.keys() - endpoints.keys()
    for name, parameters in endpoints.items():
        names = [each["parameter_name"] for each in parameters]
        yield WayIn(name, names[:1], names[1:], partial(_predict, client, streams[name], names))
    for function in functions:
        name, (_, *parameters) = function.__name__, inspect.signature(function).parameters.values()
        call = (
            partial(_act, client, owners[name], name)
            if name in owners
            else partial(_stream, client, streams[name])
        )
        required = [each.name for each in parameters if each.default is each.empty]
        yield WayIn(name, required, [each.name for each in parameters if each.name not in required], call)


def _act(client, component, name, arguments, headers):
    body = {"session_hash": "tab", "component_id": component, "fn_name": name, "data": arguments}
    response = client.post("/gradio_api/component_server/", json=body, headers=headers)
    return Reply(response.text, response.status_code, response.json().get("error"))


def join_queue(client, index, arguments, headers, tab):
    body = {
        "data": [],
        "fn_index": index,
        "session_hash": tab,
        "event_data": {"ticket": 1, "arguments": arguments},
    }
    return client.post("/gradio_api/queue/join", json=body, headers=headers)


def _stream(client, index, arguments, headers):
    response = join_queue(client, index, arguments, headers, tab := uuid4().hex)
    if response.is_error:
        return Reply(response.text, response.status_code, response.text)
    text = client.get("/gradio_api/queue/data", params={"session_hash": tab}, headers=headers).text
    events = [json.loads(line.removeprefix("data: ")) for line in text.splitlines() if line]
    (last,) = (event["output"]["data"][0] for event in events if event["msg"] == "process_completed")
    return Reply(text, error=last.get("error") or last.get("state", {}).get("error"))


def _predict(client, index, names, arguments, headers):
    """As gradio_client does."""
    if "files" in arguments:
        sent = client.post(
            "/gradio_api/upload", files={"files": ("a.txt", arguments["files"])}, headers=headers
        )
        if sent.is_error:
            return Reply(sent.text, sent.status_code, sent.text)
        arguments = arguments | {"files": sent.json()}
    body = {"data": [arguments.get(name) for name in names], "fn_index": index, "session_hash": uuid4().hex}
    response = client.post("/gradio_api/queue/join", json=body, headers=headers)
    if response.is_error:
        return Reply(response.text, response.status_code, response.text)
    text = client.get(f"/gradio_api/queue/data?session_hash={body['session_hash']}", headers=headers).text
    events = [json.loads(line.removeprefix("data: ")) for line in text.splitlines() if line]
    (last,) = (event["output"] for event in events if event["msg"] == "process_completed")
    return Reply(text, error=last.get("error"))
