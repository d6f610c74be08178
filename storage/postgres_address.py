"""What DATABASE_URL asks for. A parameter is either honoured or refused, with libpq's names and meanings."""

import ssl
from dataclasses import dataclass, field

from sqlalchemy import make_url
from sqlalchemy.exc import ArgumentError

from storage.errors import StorageError

FORM = "DATABASE_URL must have the form postgresql://USER:PASSWORD@HOST:PORT/DATABASE."
CHOICES = {
    "sslmode": ("disable", "allow", "prefer", "require", "verify-ca", "verify-full"),
    "ssl": ("true",),
    "sslnegotiation": ("postgres", "direct"),
    "channel_binding": ("disable", "prefer", "require"),
    "gssencmode": ("disable", "prefer"),
    "target_session_attrs": ("any", "read-write", "primary"),
    "pgbouncer": ("true", "false"),  # asks that no prepared statement outlast a transaction, and none does
}
NUMBERS = ("port", "connect_timeout")
TEXTS = (
    *("host", "user", "password", "dbname", "application_name", "options"),
    *("sslrootcert", "sslcert", "sslkey", "sslpassword"),
)


@dataclass(frozen=True)
class Address:
    host: str  # or the folder of a Unix socket
    port: int
    user: str
    password: str | None = field(repr=False)
    database: str | None
    encryption: ssl.SSLContext | bool | None  # as pg8000 takes it: None is "if the server offers it"
    direct_tls: bool
    channel_binding: str
    must_write: bool
    connect_seconds: int  # 0 for no limit
    application: str
    options: str | None


def parse(text: str) -> Address:
    """No message repeats the address, which holds a password."""
    try:
        url = make_url(text)
    except (ArgumentError, ValueError):
        raise StorageError(FORM) from None
    given = {name: values[-1] for name, values in url.normalized_query.items()}
    host, user = given.get("host", url.host), given.get("user", url.username)
    if url.get_backend_name() not in ("postgresql", "postgres") or not (user and host) or "@" in host:
        raise StorageError(FORM)
    for name, value in given.items():
        _check(name, value)
    port = int(given.get("port", url.port or 5432))
    if not 0 < port < 2**16:
        raise StorageError(FORM)
    return Address(
        host=host,
        port=port,
        user=user,
        password=given.get("password", url.password),
        database=given.get("dbname", url.database),
        encryption=_encryption(given),
        direct_tls=given.get("sslnegotiation") == "direct",
        channel_binding=given.get("channel_binding", "prefer"),
        must_write=given.get("target_session_attrs", "any") != "any",
        connect_seconds=int(given.get("connect_timeout", 10)),
        application=given.get("application_name", "footnote"),
        options=given.get("options"),
    )


def _check(name: str, value: str) -> None:
    if name in CHOICES:
        if value not in CHOICES[name]:
            raise StorageError(f"{name} in DATABASE_URL takes only {', '.join(CHOICES[name])}.")
    elif name in NUMBERS:
        if not (value.isdecimal() and len(value) < 7):
            raise StorageError(f"{name} in DATABASE_URL must be a whole number of up to six digits.")
    elif name not in TEXTS:
        if "@" in name + value:  # the end of a password that was not escaped
            raise StorageError(FORM)
        known = ", ".join(sorted([*CHOICES, *NUMBERS, *TEXTS]))
        raise StorageError(f"Footnote cannot honour {name} in DATABASE_URL. It takes only {known}.")


def _encryption(given: dict[str, str]) -> ssl.SSLContext | bool | None:
    mode, authority = given.get("sslmode"), given.get("sslrootcert")
    insists = {
        "ssl=true": "ssl" in given,
        "sslrootcert=system": authority == "system",
        "channel_binding=require": given.get("channel_binding") == "require",
        "sslnegotiation=direct": given.get("sslnegotiation") == "direct",
        "sslcert": "sslcert" in given,
    }
    insisting = [name for name, does in insists.items() if does]
    if "sslcert" not in given and given.keys() & {"sslkey", "sslpassword"}:
        raise StorageError("sslkey and sslpassword in DATABASE_URL need sslcert.")
    if mode == "disable":
        if insisting:
            raise StorageError(f"DATABASE_URL has both {insisting[0]} and sslmode=disable.")
        return False
    if mode == "verify-ca" and authority in (None, "system"):
        # The system's authorities sign certificates for anyone.
        raise StorageError(
            "sslmode=verify-ca in DATABASE_URL needs a file as sslrootcert. Or use verify-full."
        )
    if not (insisting or authority or mode in ("require", "verify-full")):
        return None
    return _context(given)


def _context(given: dict[str, str]) -> ssl.SSLContext:
    mode, authority = given.get("sslmode"), given.get("sslrootcert")
    # The default context of Python 3.13 refuses private authorities that libpq takes.
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.set_alpn_protocols(["postgresql"])
    context.check_hostname = mode == "verify-full" or bool(authority and mode != "verify-ca")
    files = "sslrootcert"
    try:
        if authority not in (None, "system"):
            context.load_verify_locations(authority)
        elif context.check_hostname:
            context.load_default_certs()
        else:
            context.verify_mode = ssl.CERT_NONE
        if "sslcert" in given:
            files = "sslcert or sslkey"
            # With no password at all, OpenSSL would ask for one on the terminal.
            context.load_cert_chain(given["sslcert"], given.get("sslkey"), given.get("sslpassword", ""))
    except OSError as error:
        raise StorageError(f"{files} in DATABASE_URL cannot be read: {error.strerror or error}.") from error
    return context
