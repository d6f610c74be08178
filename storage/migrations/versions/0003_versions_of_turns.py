"""Versions of a conversation's turns, and files left out of a synced folder. No stored value is changed."""

from itertools import groupby

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("conversations", sa.Column("revision", sa.Integer(), nullable=False, server_default="0"))
    op.create_table(
        "left_out_files",
        sa.Column("folder_id", sa.String(), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("sha256", sa.String(), nullable=False),
        _belongs("left_out_files", "folder_id", "synced_folders"),
        sa.PrimaryKeyConstraint("folder_id", "name", name="pk_left_out_files"),
    )
    turns = op.create_table(
        "turns",
        sa.Column("question_id", sa.String(), nullable=False),
        sa.Column("answer_id", sa.String(), nullable=False),
        sa.Column("conversation_id", sa.String(), nullable=False),
        sa.Column("follows", sa.String()),
        sa.Column("branch", sa.String(), nullable=False),
        sa.Column("priority", sa.Integer(), nullable=False),
        _belongs("turns", "question_id", "messages"),
        _belongs("turns", "answer_id", "messages"),
        _belongs("turns", "conversation_id", "conversations"),
        sa.PrimaryKeyConstraint("question_id", name="pk_turns"),
    )
    op.create_index("ix_turns_answer_id", "turns", ["answer_id"])
    op.create_index("ix_turns_conversation_id", "turns", ["conversation_id"])
    if rows := _stored_turns():
        op.bulk_insert(turns, rows)


def _stored_turns() -> list[dict[str, object]]:
    """A question and its answer have always been written together, one after the other."""
    query = sa.text("SELECT conversation_id, id FROM messages ORDER BY conversation_id, position")
    rows: list[dict[str, object]] = []
    for conversation_id, messages in groupby(op.get_bind().execute(query).all(), key=lambda row: row[0]):
        ids, follows = [message.id for message in messages], None
        for question_id, answer_id in zip(ids[::2], ids[1::2], strict=True):
            place = {"conversation_id": conversation_id, "follows": follows, "branch": answer_id}
            rows.append({"question_id": question_id, "answer_id": answer_id, "priority": 1, **place})
            follows = answer_id
    return rows


def _belongs(table: str, column: str, parent: str) -> sa.ForeignKeyConstraint:
    name = f"fk_{table}_{column}"
    return sa.ForeignKeyConstraint([column], [f"{parent}.id"], name=name, ondelete="CASCADE")
