"""Posts a run's summary to Slack or Teams. The address is a secret, so no message or log holds it."""

import html
import http.client
import json
import urllib.error
import urllib.request
from typing import Any
from urllib.parse import urlsplit

from rag.errors import InvalidInput, Unavailable
from rag.evaluation.shapes import Run
from rag.text.markdown import escape
from rag.text.wording import count

TIMEOUT_SECONDS = 10
TEAMS_HOSTS = (".logic.azure.com", ".powerplatform.com", ".webhook.office.com")
LOOPBACK = ("localhost", "127.0.0.1", "::1")
HEADLINE = ("correct", "recall@5", "supported", "total_seconds", "cost")


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    def redirect_request(self, *_arguments: Any, **_options: Any) -> None:
        return None


def host(address: str) -> str:
    """Raises unless it is an address that may be posted to."""
    try:
        parts = urlsplit(address)
        is_safe = parts.scheme == "https" or (parts.scheme == "http" and parts.hostname in LOOPBACK)
        is_plain = (
            address.isascii() and address.isprintable() and " " not in address and "@" not in parts.netloc
        )
        if is_safe and is_plain and parts.hostname and parts.port != 0:
            return parts.hostname
    except ValueError:
        pass
    raise InvalidInput("A webhook's address starts with https://, and has no spaces, user name or password.")


def summary(run: Run) -> str:
    """Figures only: no question, answer or document's name."""
    lines = [f"Footnote evaluation “{run.name}” ({run.label}): {run.status}"]
    lines.append(f"{run.finished:,} of {count(run.questions, 'question')}, {count(run.errors, 'error')}")
    for figure in map(run.figure, HEADLINE):
        lines.append(f"{figure.label}: {figure.text}" + (f" ({figure.interval})" if figure.interval else ""))
    return "\n".join(lines)


def payload(address: str, text: str) -> dict[str, Any]:
    if not host(address).endswith(TEAMS_HOSTS):
        return {"text": html.escape(text, quote=False)}  # or <!channel> in a name would call everyone
    blocks = [{"type": "TextBlock", "text": escape(line), "wrap": True} for line in text.splitlines()]
    card = {"type": "AdaptiveCard", "version": "1.2", "body": blocks}
    kind = "application/vnd.microsoft.card.adaptive"
    return {"type": "message", "attachments": [{"contentType": kind, "content": card}]}


def post(address: str, run: Run) -> None:
    """With urllib, since httpx logs the address of every request."""
    body = json.dumps(payload(address, summary(run))).encode()
    request = urllib.request.Request(address, body, {"Content-Type": "application/json"})
    proxies = urllib.request.ProxyHandler({} if host(address) in LOOPBACK else None)
    try:
        urllib.request.build_opener(_NoRedirects, proxies).open(request, timeout=TIMEOUT_SECONDS).close()
    except urllib.error.HTTPError as error:
        error.close()
        raise Unavailable(f"The webhook at {host(address)} answered {error.code}.") from None
    except (OSError, ValueError, http.client.HTTPException):
        raise Unavailable(f"The webhook at {host(address)} could not be reached.") from None
