"""The grammar of `rag users`."""

from argparse import SUPPRESS, ArgumentParser

from ui.cli import options

PASSWORD = "The password is asked for, or read from standard input."


def add_users(parser: ArgumentParser) -> None:
    parser.set_defaults(function="list_users")
    actions = parser.add_subparsers(metavar="ACTION")

    def action(name: str, function: str, summary: str, more: str = "", named: bool = True) -> ArgumentParser:
        added = actions.add_parser(
            name, help=summary, description=f"{summary[0].upper()}{summary[1:]}. {more}"
        )
        added.set_defaults(function=function)
        added.add_argument("--json", action="store_true", default=SUPPRESS, help="print the HTTP API's JSON")
        if named:
            added.add_argument("name", type=options.text, metavar="NAME", help="the account")
        return added

    action("list", "list_users", "list the accounts", named=False)
    add = action("add", "add_user", "add an account; the first gets all that is there", PASSWORD)
    add.add_argument("--admin", action="store_true", help="make it an administrator, as the first always is")
    action("password", "set_password", "set a new password", PASSWORD)
    action("role", "set_role", "change an account's role").add_argument("role", choices=("admin", "member"))
    remove = action("remove", "remove_user", "remove an account, with its conversations")
    fate = remove.add_mutually_exclusive_group()
    fate.add_argument("--give-to", type=options.text, metavar="NAME", help="who gets its collections")
    fate.add_argument("--delete-collections", action="store_true", help="delete them with their documents")

    token = action("token", "add_token", "make an API token, and print it")
    token.add_argument("--label", type=options.text, default="Command line", help="what it is for")
    action("tokens", "list_tokens", "list an account's API tokens")
    action("revoke", "revoke_token", "revoke an API token").add_argument(
        "id", type=options.text, metavar="ID"
    )

    share = action("share", "share", "share a collection, or list who it is shared with", named=False)
    share.add_argument(
        "name", nargs="?", type=options.text, metavar="NAME", help="an account, or '*' for all"
    )
    share.add_argument("access", nargs="?", choices=("read", "write", "none"), default="read")
    options.add_collection(share)
