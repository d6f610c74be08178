"""One connection to PostgreSQL, or to a pooler in front of it."""

import socket
import ssl
from contextlib import ExitStack, suppress
from typing import Any

import pg8000
from scramp import ScramException

from storage.errors import StorageError
from storage.postgres_address import Address

NAME = "The PostgreSQL database at DATABASE_URL"
ANSWER_SECONDS = 600  # a write may wait for another process to store a huge document

# Begins a transaction that holds locks. The server notices within half a minute that a machine is gone, and
# frees them. Poolers refuse these settings at login, and would hand a session's on to other clients.
BEGIN_LOCKING = (
    "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = 0; "
    "SET LOCAL tcp_keepalives_idle = 10; SET LOCAL tcp_keepalives_interval = 5; "
    "SET LOCAL tcp_keepalives_count = 3; SET LOCAL tcp_user_timeout = 25000"
)

HANGING_UP = ("08", "57")  # classes of SQLSTATE, whose messages quote no row
# The protocol's authentication requests.
SASL, SASL_CONTINUE, SASL_FINAL = 10, 11, 12
UNBOUND = (
    f"{NAME} does not offer channel binding, which channel_binding=require asks for. It takes a SCRAM "
    "password over TLS, and PgBouncer does not have it."
)


class Session(pg8000.Connection):
    """While `pinned`, it is never seen outside a transaction.

    A pooler in transaction mode then keeps it on the server connection that has its locks, and closes that
    connection if this process dies. The waiting transaction has no snapshot, and so holds up no vacuum.
    """

    pinned = False

    def __init__(self, address: Address, line: socket.socket) -> None:
        self._binding, self._bound = address.channel_binding, False
        super().__init__(
            address.user,
            host=address.host,
            database=address.database,
            password=address.password,
            sock=line,
            ssl_context=False if address.direct_tls else address.encryption,
            application_name=address.application,
            startup_params={"options": address.options},
        )
        self._usock.settimeout(ANSWER_SECONDS)
        self.autocommit = True  # `read` and `write` begin their own transactions
        # PostgreSQL's text cannot hold NUL. One character stands for it, so that positions stay right.
        self.register_out_adapter(str, lambda text: text.replace("\0", "\ufffd"))

    def commit(self) -> None:
        self._end("COMMIT")

    def rollback(self) -> None:
        self._end("ROLLBACK")

    def _end(self, how: str) -> None:
        try:
            if self._in_transaction:
                self.execute_simple(f"{how} ; {BEGIN_LOCKING}" if self.pinned else how)
        finally:
            if self.pinned and not self._in_transaction:  # a commit failed, so its locks may be elsewhere
                with suppress(pg8000.Error):
                    self.close()

    def handle_messages(self, context: Any) -> None:
        """pg8000 forgets the reason that a server or pooler gives before it hangs up."""
        try:
            super().handle_messages(context)
        except pg8000.InterfaceError as error:
            said = context.error.args[0] if context.error else None
            if isinstance(said, dict) and said.get("C", "").startswith(HANGING_UP):
                raise pg8000.InterfaceError(f"{error} ({said['M']})") from None
            raise

    def handle_AUTHENTICATION_REQUEST(self, data: bytes, context: Any) -> None:
        """pg8000 binds where it can, but would give the password to any server that asks in another way."""
        request = int.from_bytes(data[:4])
        if request == SASL:
            if self.password is None:
                raise StorageError(f"{NAME} asks for a password, and the address has none.")
            can_bind = isinstance(self._usock, ssl.SSLSocket) and self._binding != "disable"
            self.channel_binding = ("tls-server-end-point", self._usock) if can_bind else None
        binds = request in (SASL_CONTINUE, SASL_FINAL) or (request == SASL and b"-PLUS\0" in data)
        if self._binding == "require" and not (binds or (request == 0 and self._bound)):
            raise StorageError(UNBOUND)
        super().handle_AUTHENTICATION_REQUEST(data, context)
        if request == SASL_FINAL:  # the server has proved that it knows the password
            self._bound = self.auth.mechanism_name.endswith("-PLUS")

    def handle_READY_FOR_QUERY(self, data: bytes, context: Any) -> None:
        if self._binding == "require" and not self._bound:
            raise StorageError(UNBOUND)
        super().handle_READY_FOR_QUERY(data, context)


def connect(address: Address) -> Session:
    try:
        with ExitStack() as failed:
            line = _dial(address, failed)
            if address.direct_tls and isinstance(address.encryption, ssl.SSLContext):
                line = failed.enter_context(
                    address.encryption.wrap_socket(line, server_hostname=address.host)
                )
            session = Session(address, line)
            if address.must_write and session.execute_simple("SHOW transaction_read_only").rows != [["off"]]:
                with suppress(pg8000.Error):
                    session.close()
                raise StorageError(f"{NAME} is read-only, and target_session_attrs asks for one that is not.")
            failed.pop_all()
            return session
    except ssl.SSLCertVerificationError as error:
        cause = error.verify_message.rstrip(".")
        raise StorageError(f"{NAME} has a certificate that is not trusted: {cause}.") from error
    except ScramException as error:
        raise StorageError(f"{NAME} cannot be logged in to: {error}") from error
    except OSError as error:
        raise StorageError(f"{NAME} cannot be reached: {error.strerror or error}.") from error


def _dial(address: Address, failed: ExitStack) -> socket.socket:
    seconds = address.connect_seconds or None  # for each step of logging in, too
    if address.host.startswith("/") and hasattr(socket, "AF_UNIX"):
        line = failed.enter_context(socket.socket(socket.AF_UNIX))
        line.settimeout(seconds)
        line.connect(f"{address.host}/.s.PGSQL.{address.port}")
        return line
    line = failed.enter_context(socket.create_connection((address.host, address.port), seconds))
    line.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    line.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    return line
