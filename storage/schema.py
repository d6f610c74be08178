"""The catalog's tables. A change here needs a migration in `migrations/versions`."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    DateTime,
    Float,
    ForeignKey,
    ForeignKeyConstraint,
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

# A user without one is the person who works alone. The first account is given to that user.
accounts = Table(
    "accounts",
    metadata,
    Column("user_id", ForeignKey("users.id", ondelete="CASCADE"), primary_key=True),
    Column("name", String, nullable=False, unique=True),
    Column("password_hash", String, nullable=False),
    Column("is_admin", Boolean, nullable=False),
    Column("created_at", DateTime, nullable=False),
)

tokens = Table(
    "tokens",
    metadata,
    Column("id", String, primary_key=True),
    Column("user_id", ForeignKey("users.id", ondelete="CASCADE"), nullable=False, index=True),
    Column("digest", String, nullable=False, unique=True),
    Column("name", String),  # null for a browser's session
    Column("created_at", DateTime, nullable=False),
    Column("expires_at", DateTime),
)

sign_in_attempts = Table(
    "sign_in_attempts",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name_digest", String, nullable=False),  # people type passwords into the wrong field
    Column("address", String, nullable=False),
    Column("at", DateTime, nullable=False),
)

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

shares = Table(
    "shares",
    metadata,
    Column("id", String, primary_key=True),
    Column("collection_id", ForeignKey("collections.id", ondelete="CASCADE"), nullable=False, index=True),
    Column("user_id", ForeignKey("users.id", ondelete="CASCADE")),  # null: everyone with an account
    Column("may_write", Boolean, nullable=False),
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
    Column("seconds", Float),  # the length of a recording or of subtitles
    Column("members", Integer, nullable=False, server_default="0"),  # files packed or attached in it
    Column("reader_version", Integer),
    Column("chunker_version", String),
    Column("embedder", String),
    # JSON, kept as text: a list of documents would otherwise parse every row's each time.
    Column("about", Text),
    Column("about_version", Integer, nullable=False, server_default="0"),
    Column("unheard", Integer, nullable=False, server_default="0"),  # seconds that wait to be transcribed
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
    Column("corrections", Text),  # JSON: the fields of its content's `about` that a user has set
    Column("origin", Text),  # JSON: where it came from, if it was not a file
    UniqueConstraint("collection_id", "name"),
)

synced_folders = Table(
    "synced_folders",
    metadata,
    Column("id", String, primary_key=True),
    Column("collection_id", ForeignKey("collections.id", ondelete="CASCADE"), nullable=False),
    Column("owner_id", ForeignKey("users.id", ondelete="CASCADE"), nullable=False),
    Column("path", Text, nullable=False),
    Column("watched", Boolean, nullable=False),
    Column("synced_at", DateTime),
    Column("problem", Text),
    Column("can_confirm", Boolean, nullable=False),  # whether the problem is removals that are held back
    Column("skipped", JSON, nullable=False),
    Column("identity", Text),  # tells the folder from another at the same path
    Column("mounts", JSON, nullable=False),  # sub-folders that are other drives
    Column("taking", JSON(none_as_null=True)),  # files being added, so that a crash cannot orphan them
    UniqueConstraint("collection_id", "path"),
)

# A file's name is its document's, so a rename is one write.
synced_files = Table(
    "synced_files",
    metadata,
    Column("folder_id", ForeignKey("synced_folders.id", ondelete="CASCADE"), primary_key=True),
    Column("document_id", ForeignKey("documents.id", ondelete="CASCADE"), primary_key=True, index=True),
    Column("sha256", String, nullable=False),
    Column("stamp", String, nullable=False),  # the file's size, times and inode when it had that hash
)

# Files whose documents the user removed. A sync does not bring them back.
left_out_files = Table(
    "left_out_files",
    metadata,
    Column("folder_id", ForeignKey("synced_folders.id", ondelete="CASCADE"), primary_key=True),
    Column("name", String, primary_key=True),
    Column("sha256", String, nullable=False),  # to know it again after a rename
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
    Column("seconds", JSON(none_as_null=True)),  # when it starts and ends in a recording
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
    Column("revision", Integer, nullable=False, server_default="0"),  # rises with every change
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

# A conversation is a tree. Turns with the same `follows` are versions of each other, and the one with the
# highest `priority` is current.
turns = Table(
    "turns",
    metadata,
    Column("question_id", ForeignKey("messages.id", ondelete="CASCADE"), primary_key=True),
    Column("answer_id", ForeignKey("messages.id", ondelete="CASCADE"), nullable=False, index=True),
    Column("conversation_id", ForeignKey("conversations.id", ondelete="CASCADE"), nullable=False, index=True),
    Column("follows", String),  # the `branch` of the turn before; null for a first turn
    Column(
        "branch", String, nullable=False
    ),  # a fixed answer shares it, and so its later turns, with the old
    Column("priority", Integer, nullable=False),
)

# The files that evaluations have used. One that the library holds too is deleted when the library drops it,
# and with it every row below that names it.
evaluation_contents = Table(
    "evaluation_contents",
    metadata,
    Column("sha256", String, primary_key=True),
    Column("content_id", ForeignKey("contents.id", ondelete="CASCADE"), index=True),
)

evaluation_uploads = Table(
    "evaluation_uploads",
    metadata,
    Column("sha256", ForeignKey("evaluation_contents.sha256", ondelete="CASCADE"), primary_key=True),
    Column("owner_id", ForeignKey("users.id", ondelete="CASCADE"), primary_key=True),
)

evaluation_files = Table(
    "evaluation_files",
    metadata,
    Column("sha256", ForeignKey("evaluation_contents.sha256", ondelete="CASCADE"), primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("data", LargeBinary, nullable=False),
)

evaluation_readings = Table(
    "evaluation_readings",
    metadata,
    Column("sha256", ForeignKey("evaluation_contents.sha256", ondelete="CASCADE"), primary_key=True),
    Column("reader_version", Integer, primary_key=True),
    Column("reading", Text, nullable=False),
)

evaluation_vectors = Table(
    "evaluation_vectors",
    metadata,
    Column("sha256", ForeignKey("evaluation_contents.sha256", ondelete="CASCADE"), primary_key=True),
    Column("key", String, primary_key=True, index=True),
    Column("vector", LargeBinary, nullable=False),
)

# Whatever may quote a document: questions, retrieved passages and answers, by a hash of what made them.
evaluation_texts = Table(
    "evaluation_texts",
    metadata,
    Column("key", String, primary_key=True),
    Column("value", JSON, nullable=False),
)

# What a text quotes: a content or a document. A row that has lost it marks its text for deletion.
evaluation_quotes = Table(
    "evaluation_quotes",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("text_key", ForeignKey("evaluation_texts.key", ondelete="CASCADE"), nullable=False, index=True),
    Column("sha256", ForeignKey("evaluation_contents.sha256", ondelete="SET NULL"), index=True),
    Column("document_id", ForeignKey("documents.id", ondelete="SET NULL"), index=True),
)

evaluation_saved = Table(
    "evaluation_saved",
    metadata,
    Column("id", String, primary_key=True),
    Column("owner_id", ForeignKey("users.id"), nullable=False),
    Column("collection_id", ForeignKey("collections.id", ondelete="CASCADE"), nullable=False),
    Column("name", String, nullable=False),
    Column("plan", JSON, nullable=False),  # without its questions
    Column("on_change", Boolean, nullable=False),
    Column("snapshot", String, nullable=False),  # of the collection when it was saved, or last run
    Column("webhook", Text),
    Column("problem", Text),
    UniqueConstraint("owner_id", "name"),
)

evaluation_saved_cases = Table(
    "evaluation_saved_cases",
    metadata,
    Column("saved_id", ForeignKey("evaluation_saved.id", ondelete="CASCADE"), primary_key=True),
    Column("position", Integer, primary_key=True),
    Column(
        "question_key", ForeignKey("evaluation_texts.key", ondelete="CASCADE"), nullable=False, index=True
    ),
)

evaluation_runs = Table(
    "evaluation_runs",
    metadata,
    Column("id", String, primary_key=True),
    Column("owner_id", ForeignKey("users.id"), nullable=False, index=True),
    Column("collection_id", ForeignKey("collections.id", ondelete="SET NULL")),
    Column("saved_id", ForeignKey("evaluation_saved.id", ondelete="SET NULL")),
    Column("status", String, nullable=False),
    Column("activity", Text),
    Column("error", Text),
    Column("setup", JSON, nullable=False),
    Column("created_at", DateTime, nullable=False),
)

evaluation_documents = Table(
    "evaluation_documents",
    metadata,
    Column("run_id", ForeignKey("evaluation_runs.id", ondelete="CASCADE"), primary_key=True),
    Column("name", String, primary_key=True),
    Column(
        "sha256", ForeignKey("evaluation_contents.sha256", ondelete="CASCADE"), nullable=False, index=True
    ),
    Column("member", Boolean, nullable=False),  # of an archive or a mail
)

evaluation_cases = Table(
    "evaluation_cases",
    metadata,
    Column("run_id", ForeignKey("evaluation_runs.id", ondelete="CASCADE"), primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("fingerprint", String, nullable=False),  # the same question has the same one in every run
    Column("question_key", ForeignKey("evaluation_texts.key", ondelete="SET NULL"), index=True),
    Column("retrieval_key", ForeignKey("evaluation_texts.key", ondelete="SET NULL"), index=True),
    Column("answer_key", ForeignKey("evaluation_texts.key", ondelete="SET NULL"), index=True),
    Column("grade", JSON(none_as_null=True)),  # numbers and verdicts only: it outlives the texts
)

evaluation_decisions = Table(
    "evaluation_decisions",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("owner_id", ForeignKey("users.id"), nullable=False, index=True),
    Column("created_at", DateTime, nullable=False),
    Column("undone", Boolean, nullable=False),
    Column("entry", JSON, nullable=False),
    sqlite_autoincrement=True,
)

evaluation_marks = Table(
    "evaluation_marks",
    metadata,
    Column("message_id", ForeignKey("messages.id", ondelete="CASCADE"), primary_key=True),
    Column("is_right", Boolean, nullable=False),
    Column("correction", Text),
    Column("answer_hash", String, nullable=False),  # an answer can be rewritten after it was marked
)

grids = Table(
    "grids",
    metadata,
    Column("id", String, primary_key=True),
    Column("collection_id", ForeignKey("collections.id", ondelete="CASCADE"), nullable=False, index=True),
    Column("owner_id", ForeignKey("users.id", ondelete="CASCADE")),  # null: all who have the collection
    Column("name", Text, nullable=False),
    Column("columns", JSON, nullable=False),
    Column("choices", JSON, nullable=False),  # by user: the provider and model that each last chose for it
    Column("chooser", String, nullable=False),  # the user whose choice was used last
    Column("run", String),  # only the job that has this token may store results
    Column("seen_at", DateTime),  # when that job last gave a sign of life to other processes
    Column("activity", Text),
    Column("error", JSON(none_as_null=True)),
    Column("revision", Integer, nullable=False),
    Column("updated_at", DateTime, nullable=False),
)

grid_rows = Table(
    "grid_rows",
    metadata,
    Column("grid_id", ForeignKey("grids.id", ondelete="CASCADE"), primary_key=True),
    Column("document_id", ForeignKey("documents.id", ondelete="CASCADE"), primary_key=True, index=True),
    Column("position", Integer, nullable=False),
)

# What Footnote found and what a person set are apart, so that neither can overwrite the other.
grid_cells = Table(
    "grid_cells",
    metadata,
    Column("grid_id", String, primary_key=True),
    Column("document_id", String, primary_key=True),
    Column("column_id", String, primary_key=True),
    Column("state", String, nullable=False),  # `due` is pending, and asked of the running job
    Column("result", Text),  # JSON
    Column("version", String),  # SHA-256 of the file that gave the result
    Column("correction", JSON(none_as_null=True)),
    Column("reviewed", Text),  # what the cell showed when it was marked
    Column("revision", Integer, nullable=False),  # the grid's, when the cell last changed
    ForeignKeyConstraint(
        ["grid_id", "document_id"], ["grid_rows.grid_id", "grid_rows.document_id"], ondelete="CASCADE"
    ),
)

# Copies, which outlive a new reading of their file. They are most of a grid's size, and seldom wanted.
grid_sources = Table(
    "grid_sources",
    metadata,
    Column("grid_id", String, primary_key=True),
    Column("document_id", String, primary_key=True),
    Column("column_id", String, primary_key=True),
    Column("sources", Text, nullable=False),  # JSON
    ForeignKeyConstraint(
        ["grid_id", "document_id", "column_id"],
        ["grid_cells.grid_id", "grid_cells.document_id", "grid_cells.column_id"],
        ondelete="CASCADE",
    ),
)

column_sets = Table(
    "column_sets",
    metadata,
    Column("owner_id", ForeignKey("users.id", ondelete="CASCADE"), primary_key=True),
    Column("name", String, primary_key=True),
    Column("columns", JSON, nullable=False),
)
