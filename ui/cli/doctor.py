"""`rag doctor`."""

import asyncio
from argparse import Namespace
from typing import Any

from rag.settings import Settings
from storage.errors import FolderInUse, StorageError
from ui.cli import choices, output
from ui.cli.client import Client
from ui.cli.progress import watching_models


def doctor(settings: Settings, args: Namespace) -> int:
    report = _report(settings)
    checks = report["checks"]
    if args.json:
        output.result_json(report)
    else:
        width = max(len(check["name"]) for check in checks)
        for check in checks:
            output.result(f"{check['status']:9}{check['name']:{width}}  {output.one_line(check['detail'])}")
    if problems := [check["name"] for check in checks if check["status"] == "problem"]:
        output.remark(f"rag: Mend before use: {', '.join(problems)}.")
    return 1 if problems else 0


def _report(settings: Settings) -> Any:
    try:
        with Client(settings) as client, watching_models(client):
            provider, model = choices.provider_and_model(client)
            return client.get("/rag/doctor", provider=provider, model=model)
    except FolderInUse:  # nothing is wrong with it
        raise
    except StorageError as cause:  # no API can start, so this is the one call that does without
        from rag.doctor import examine_unopened

        return asyncio.run(examine_unopened(settings, cause)).model_dump(mode="json")
