"""The parameters that hosted services put in DATABASE_URL, against a PostgreSQL with TLS."""

import socket
from contextlib import closing
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from types import SimpleNamespace

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from sqlalchemy import text

from storage import postgres_address, postgres_connection
from storage.database import Database
from storage.errors import StorageError
from tests.support.waiting import eventually

RULES = """
hostssl all by_card 127.0.0.1/32 cert
host all by_text 127.0.0.1/32 password
host all by_md5 127.0.0.1/32 md5
host all unasked 127.0.0.1/32 trust
host all all 127.0.0.1/32 scram-sha-256
"""
ENCRYPTED = "SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()"


def self_signed(postgres, name):
    """One file with a key and its certificate, which is for 127.0.0.1."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    subject, day = x509.Name.from_rfc4514_string(f"CN={name}"), timedelta(days=1)
    certificate = (
        x509.CertificateBuilder(subject, subject, key.public_key(), 1, now - day, now + day)
        .add_extension(x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))]), False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return postgres.write(f"{name}.pem", (certificate.public_bytes(pem) + secret).decode())


@pytest.fixture(scope="module")
def hosted(postgres):
    files = {name: self_signed(postgres, name) for name in ("server", "by_card")}
    rules = (postgres.folder / "data/pg_hba.conf").read_text()
    postgres.run(
        "CREATE ROLE by_card LOGIN; CREATE ROLE unasked LOGIN; SET password_encryption = md5; "
        + "".join(
            f"CREATE ROLE {name} LOGIN PASSWORD '{postgres.password}';" for name in ("by_text", "by_md5")
        )
    )

    def configure(rules, settings, expected):
        postgres.write("data/pg_hba.conf", rules)
        postgres.write("data/postgresql.auto.conf", "".join(f"{k} = '{v}'\n" for k, v in settings.items()))
        postgres.run("SELECT pg_reload_conf()")
        eventually(lambda: postgres.run("SHOW ssl") == [[expected]])

    def url(query, user="footnote", host="127.0.0.1"):
        return (
            f"postgresql://{user}:{postgres.password}@{host}:{postgres.port}/postgres?{query.format(**files)}"
        )

    own = dict.fromkeys(("ssl_cert_file", "ssl_key_file"), files["server"])
    configure(RULES, {"ssl": "on", "ssl_ca_file": files["by_card"], **own}, "on")
    yield SimpleNamespace(url=url, **files)
    configure(rules, {}, "off")


def ask(url, query=ENCRYPTED):
    with closing(Database(url, migrate=False)) as database, database.read() as sql:
        return sql.scalar(text(query))


@pytest.mark.parametrize(
    ("query", "mechanism"),
    [
        ("sslmode=require&channel_binding=require", "SCRAM-SHA-256-PLUS"),
        ("sslmode=verify-full&sslrootcert={server}&channel_binding=disable", "SCRAM-SHA-256"),
        ("pgbouncer=true&gssencmode=disable&target_session_attrs=read-write", "SCRAM-SHA-256-PLUS"),
    ],
)
def test_the_password_is_bound_to_the_channel(hosted, query, mechanism):
    with closing(postgres_connection.connect(postgres_address.parse(hosted.url(query)))) as session:
        assert (session.auth.mechanism_name, session.run(ENCRYPTED)[0]) == (mechanism, [True])


@pytest.mark.parametrize("user", ["by_text", "by_md5", "unasked"])
def test_a_server_that_does_not_bind_is_not_given_the_password(hosted, user, monkeypatch):
    assert ask(hosted.url("sslmode=require", user))
    monkeypatch.setattr(postgres_connection.Session, "_send_message", lambda *_: pytest.fail("It was sent."))
    with pytest.raises(StorageError, match="does not offer channel binding"):
        ask(hosted.url("channel_binding=require", user))


def test_the_systems_authorities_are_asked(hosted, monkeypatch):
    with pytest.raises(StorageError, match=r"not trusted: self.signed"):
        ask(hosted.url("sslrootcert=system"))
    monkeypatch.setenv("SSL_CERT_FILE", str(hosted.server))
    assert ask(hosted.url("sslmode=verify-full&sslrootcert=system"))
    with pytest.raises(StorageError, match="not trusted: Hostname mismatch"):
        ask(hosted.url("sslmode=require&sslrootcert=system", host="localhost"))


def test_verify_ca_checks_the_authority_and_not_the_name(hosted):
    assert ask(hosted.url("sslmode=verify-ca&sslrootcert={server}", host="localhost"))
    with pytest.raises(StorageError, match="not trusted"):
        ask(hosted.url("sslmode=verify-ca&sslrootcert={by_card}"))


def test_a_certificate_logs_in(hosted):
    assert ask(hosted.url("sslcert={by_card}&sslkey={by_card}", "by_card"), "SELECT user") == "by_card"
    with pytest.raises(StorageError, match="requires a valid client certificate"):
        ask(hosted.url("sslmode=require", "by_card"))


def test_options_and_the_name_reach_the_server(hosted):
    url = hosted.url("application_name=firm&options=-c%20search_path%3Dlaw")
    assert (ask(url, "SHOW application_name"), ask(url, "SHOW search_path")) == ("firm", "law")
    with pytest.raises(StorageError, match="is read-only"):
        ask(hosted.url("target_session_attrs=primary&options=-c%20default_transaction_read_only%3Don"))


def test_direct_tls_begins_with_the_handshake_and_the_wait_has_its_limit():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        here = f"postgresql://a:b@127.0.0.1:{silent.getsockname()[1]}/c"
        with pytest.raises(StorageError, match="timed out"):
            ask(f"{here}?sslnegotiation=direct&connect_timeout=1")
        with silent.accept()[0] as line:
            hello = line.recv(4096)
    assert hello[0] == 22 and b"\x0apostgresql" in hello


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("sslmode=disable&channel_binding=require", "both channel_binding=require and"),
        ("sslmode=disable&sslrootcert=system", "both sslrootcert=system and"),
        ("sslmode=verify-ca&sslrootcert=system", "needs a file"),
        ("sslrootcert=absent.pem", "sslrootcert in DATABASE_URL cannot be read"),
        ("sslkey=a.pem", "need sslcert"),
        ("gssencmode=require", "takes only disable, prefer"),
        ("connect_timeout=soon", "whole number"),
        ("sslcrl=a.pem", "cannot honour sslcrl"),
    ],
)
def test_what_cannot_be_honoured_is_refused(query, cause):
    with pytest.raises(StorageError, match=cause):
        postgres_address.parse(f"postgresql://a:b@127.0.0.1/c?{query}")
