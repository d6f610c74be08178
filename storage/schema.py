"""The catalog's tables. A change here needs a migration in `migrations/versions`."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    DateTime,
    ForeignKey,
    Integer,
    LargeBinary,
    MetaData,
    String,
    Table,
    Text,
    UniqueConstraint,
)

metadata = MetaData(
    naming_convention={
        "ix": "ix_%(table_name)s_%(column_0_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "pk": "pk_%(table_name)s",
    }
)

users = Table("users", metadata, Column("id", String, primary_key=True))

preferences = Table(
    "preferences",
    metadata,
    Column("user_id", ForeignKey("users.id", ondelete="CASCADE"), primary_key=True),
    Column("key", String, primary_key=True),
    Column("value", Text, nullable=False),
)

collections = Table(
    "collections",
    metadata,
    Column("id", String, primary_key=True),
    Column("owner_id", ForeignKey("users.id"), nullable=False),
    Column("name", String, nullable=False),
    UniqueConstraint("owner_id", "name"),
)

# One row for each distinct file, however many documents hold it. Ids of contents and passages are
# never reused, so a stale point in the index cannot be taken for a live one.
contents = Table(
    "contents",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("sha256", String, nullable=False, unique=True),
    Column("size", BigInteger, nullable=False),
    Column("status", String, nullable=False, index=True),
    Column("error", Text),
    Column("warnings", JSON, nullable=False),
    Column("pages", Integer, nullable=False),
    Column("passages", Integer, nullable=False),
    Column("scans", Integer, nullable=False, server_default="0"),  # pages that wait for OCR
    Column("members", Integer, nullable=False, server_default="0"),  # files packed or attached in it
    Column("reader_version", Integer),
    Column("chunker_version", String),
    Column("embedder", String),
    sqlite_autoincrement=True,
)

readings = Table(
    "readings",
    metadata,
    Column("content_id", ForeignKey("contents.id", ondelete="CASCADE"), primary_key=True),
    Column("reading", Text, nullable=False),
)

documents = Table(
    "documents",
    metadata,
    Column("id", String, primary_key=True),
    Column("collection_id", ForeignKey("collections.id", ondelete="CASCADE"), nullable=False),
    Column("name", String, nullable=False),
    Column("content_id", ForeignKey("contents.id"), nullable=False, index=True),
    # A replaced file is kept, and searched, until its successor has been read.
    Column("previous_content_id", ForeignKey("contents.id"), index=True),
    Column("parent_id", ForeignKey("documents.id", ondelete="CASCADE"), index=True),  # its archive or mail
    Column("unpacked", Boolean, nullable=False),  # whether its members have been made documents
    Column("added_at", DateTime, nullable=False),
    UniqueConstraint("collection_id", "name"),
)

passages = Table(
    "passages",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("content_id", ForeignKey("contents.id", ondelete="CASCADE"), nullable=False),
    Column("position", Integer, nullable=False),
    Column("start", Integer, nullable=False),
    Column("end", Integer, nullable=False),
    Column("pages", JSON, nullable=False),
    Column("section", Text, nullable=False),
    Column("context", Text, nullable=False),  # indexed in front of the text: its headings
    Column("text", Text, nullable=False),
    UniqueConstraint("content_id", "position"),
    sqlite_autoincrement=True,
)

vectors = Table(
    "vectors",
    metadata,
    Column("passage_id", ForeignKey("passages.id", ondelete="CASCADE"), primary_key=True),
    Column("key", String, nullable=False, index=True),  # hash of the embedder and the embedded text
    Column("vector", LargeBinary, nullable=False),  # little-endian float32
)

derived = Table(
    "derived",
    metadata,
    Column("content_id", ForeignKey("contents.id", ondelete="CASCADE"), primary_key=True),
    Column("key", String, primary_key=True),
    Column("value", Text, nullable=False),
)

conversations = Table(
    "conversations",
    metadata,
    Column("id", String, primary_key=True),
    Column("owner_id", ForeignKey("users.id"), nullable=False, index=True),
    Column("collection_id", ForeignKey("collections.id", ondelete="SET NULL")),
    Column("title", Text, nullable=False),
    Column("updated_at", DateTime, nullable=False),
)

messages = Table(
    "messages",
    metadata,
    Column("id", String, primary_key=True),
    Column("conversation_id", ForeignKey("conversations.id", ondelete="CASCADE"), nullable=False),
    Column("position", Integer, nullable=False),
    Column("role", String, nullable=False),
    Column("content", Text, nullable=False),
    Column("answer", JSON(none_as_null=True)),  # with copies of its sources, which outlive their documents
    Column("error", JSON(none_as_null=True)),
    Column("created_at", DateTime, nullable=False),
    UniqueConstraint("conversation_id", "position"),
)
