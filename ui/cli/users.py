"""The actions of `rag users`."""

import sys
from argparse import Namespace
from getpass import getpass
from typing import Any
from urllib.parse import quote, urlencode

from rag.errors import InvalidInput
from rag.settings import Settings
from ui.cli import output
from ui.cli.client import Client

RIGHTS = {"read": "may read", "write": "may read, add and remove documents"}


def list_users(settings: Settings, args: Namespace) -> int:
    with Client(settings) as client:
        reply = client.get("/rag/users")
    lines = [f"{user['name']}  {_role(user)}" for user in reply["users"]]
    return _say(args, reply, "\n".join(lines) or "There are no accounts, and so no login.")


def add_user(settings: Settings, args: Namespace) -> int:
    new = {"name": args.name, "password": _new_password(), "is_admin": args.admin}
    with Client(settings) as client:
        user = client.post("/rag/users", json=new, repeatable=False)
    first = " It holds all that was there, and everyone must now sign in." if user["is_first"] else ""
    return _say(args, user, f"Added {user['name']}, {_role(user)}.{first}")


def set_password(settings: Settings, args: Namespace) -> int:
    with Client(settings) as client:
        is_own = bool(settings.token) and client.get("/rag/me")["name"] == args.name.strip().lower()
        current = _read("Current password: ") if is_own else ""
        reply = client.put(f"{_path(args)}/password", {"current": current, "password": _new_password()})
    revoked = "" if is_own else " Its API tokens are revoked."
    return _say(args, reply, f"{args.name} has a new password, and is signed out everywhere.{revoked}")


def set_role(settings: Settings, args: Namespace) -> int:
    with Client(settings) as client:
        user = client.put(f"{_path(args)}/role", {"is_admin": args.role == "admin"})
    return _say(args, user, f"{user['name']} is now {_role(user)}.")


def remove_user(settings: Settings, args: Namespace) -> int:
    fate = {"give_to": args.give_to or "", "delete_collections": args.delete_collections}
    with Client(settings) as client:
        reply = client.delete(f"{_path(args)}?{urlencode(fate)}")
    return _say(args, reply, f"Removed {args.name}.")


def add_token(settings: Settings, args: Namespace) -> int:
    with Client(settings) as client:
        made = client.post(f"{_path(args)}/tokens", json={"label": args.label}, repeatable=False)
    output.remark(f"It is not shown again. `rag users revoke {args.name} {made['id']}` ends it.")
    return _say(args, made, made["token"])


def list_tokens(settings: Settings, args: Namespace) -> int:
    with Client(settings) as client:
        reply = client.get(f"{_path(args)}/tokens")
    lines = [f"{each['id']}  {each['created_at'][:10]}  {each['label']}" for each in reply["tokens"]]
    return _say(args, reply, "\n".join(lines) or f"{args.name} has no API tokens.")


def revoke_token(settings: Settings, args: Namespace) -> int:
    with Client(settings) as client:
        reply = client.delete(f"{_path(args)}/tokens/{_segment(args.id)}")
    return _say(args, reply, "Revoked.")


def share(settings: Settings, args: Namespace) -> int:
    with Client(settings) as client:
        collection = client.collection(args.collection)
        if args.name:
            reply = client.put(
                "/rag/shares", {"collection": collection, "user": args.name, "access": args.access}
            )
        else:
            reply = client.get("/rag/shares", collection=collection)
    lines = list(map(_right, reply["shares"]))
    named = f"“{collection}”" if collection else "The default collection"
    return _say(args, reply, "\n".join(lines) or f"{named} is private.")


def _right(share: dict[str, str]) -> str:
    line = f"{share['user'].replace('*', 'Everyone')} {RIGHTS[share['access']]}"
    if share.get("given", share["access"]) == share["access"]:
        return f"{line}."
    return f"{line}, because everyone may. Without that: {RIGHTS[share['given']]}."


def _path(args: Namespace) -> str:
    return f"/rag/users/{_segment(args.name)}"


def _segment(text: str) -> str:
    if "/" in text or not text.strip("."):  # the server would take it for another route
        raise InvalidInput(f"“{text}” is neither an account's name nor a token's id.")
    return quote(text)


def _role(user: dict[str, Any]) -> str:
    return "an administrator" if user["is_admin"] else "a member"


def _new_password() -> str:
    password = _read("New password: ")
    if sys.stdin.isatty() and _read("Again: ") != password:
        raise InvalidInput("The two passwords differ. Nothing was changed.")
    return password


def _read(prompt: str) -> str:
    """Never from an argument, which other users and the shell's history would see."""
    try:
        password = getpass(prompt) if sys.stdin.isatty() else sys.stdin.readline().rstrip("\r\n")
        password.encode()
    except EOFError:
        password = ""
    except UnicodeError:
        raise InvalidInput("The password is not text in this terminal's encoding.") from None
    if not password:
        raise InvalidInput("No password was given. Type it at the prompt, or pipe it in.")
    return password


def _say(args: Namespace, reply: Any, text: str) -> int:
    output.either(args.json, reply, text)
    return 0
