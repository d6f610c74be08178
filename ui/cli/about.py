"""`rag about`: what a document is, and corrections to that."""

from argparse import Namespace
from typing import Any

from rag.errors import InvalidInput
from rag.library.about.wording import facts
from rag.settings import Settings
from rag.types import About, Document
from ui.cli import output
from ui.cli.client import Client
from ui.cli.documents import named


def about(settings: Settings, args: Namespace) -> int:
    changes = _changes(args)
    with Client(settings) as client:
        document = named(client, args.collection, args.document)
        if changes:
            changed = client.patch(f"/rag/documents/{document.id}", {"about": changes})
            document = Document.model_validate(changed)
    lines = [
        f"{output.one_line(label) + ':':11} {output.one_line(text)}" for label, text in facts(document.about)
    ]
    if document.corrected:
        lines.append(f"\nCorrected: {', '.join(document.corrected)}. `--reset` brings back what was found.")
    output.either(args.json, document.model_dump(mode="json"), "\n".join(lines) or "Nothing is known of it.")
    return 0


def _changes(args: Namespace) -> dict[str, Any]:
    given = {field: value for field in About.model_fields if (value := getattr(args, field)) is not None}
    if "roles" in given:
        roles: dict[str, str] = {}
        for each in filter(None, given["roles"]):
            role, equals, name = each.partition("=")
            if not equals:
                raise InvalidInput(f"“{each}” is no role. Write it as --role 'Tenant=Acme Ltd'.")
            roles[role] = f"{roles[role]}; {name}" if role in roles else name
        given["roles"] = roles
    reset = args.reset or []
    return dict.fromkeys(About.model_fields if "all" in reset else reset) | given
