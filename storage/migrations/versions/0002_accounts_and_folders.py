"""Accounts, shared collections and synced folders. Nothing that exists is changed."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    _accounts()
    _shares()
    _synced_folders()


def _accounts() -> None:
    op.create_table(
        "accounts",
        sa.Column("user_id", sa.String(), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("password_hash", sa.String(), nullable=False),
        sa.Column("is_admin", sa.Boolean(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        _belongs("accounts", "user_id", "users"),
        sa.PrimaryKeyConstraint("user_id", name="pk_accounts"),
        sa.UniqueConstraint("name", name="uq_accounts_name"),
    )
    op.create_table(
        "tokens",
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("user_id", sa.String(), nullable=False),
        sa.Column("digest", sa.String(), nullable=False),
        sa.Column("name", sa.String()),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.Column("expires_at", sa.DateTime()),
        _belongs("tokens", "user_id", "users"),
        sa.PrimaryKeyConstraint("id", name="pk_tokens"),
        sa.UniqueConstraint("digest", name="uq_tokens_digest"),
    )
    op.create_index("ix_tokens_user_id", "tokens", ["user_id"])
    op.create_table(
        "sign_in_attempts",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("name_digest", sa.String(), nullable=False),
        sa.Column("address", sa.String(), nullable=False),
        sa.Column("at", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_sign_in_attempts"),
    )


def _shares() -> None:
    op.create_table(
        "shares",
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("collection_id", sa.String(), nullable=False),
        sa.Column("user_id", sa.String()),
        sa.Column("may_write", sa.Boolean(), nullable=False),
        _belongs("shares", "collection_id", "collections"),
        _belongs("shares", "user_id", "users"),
        sa.PrimaryKeyConstraint("id", name="pk_shares"),
    )
    op.create_index("ix_shares_collection_id", "shares", ["collection_id"])


def _synced_folders() -> None:
    op.create_table(
        "synced_folders",
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("collection_id", sa.String(), nullable=False),
        sa.Column("owner_id", sa.String(), nullable=False),
        sa.Column("path", sa.Text(), nullable=False),
        sa.Column("watched", sa.Boolean(), nullable=False),
        sa.Column("synced_at", sa.DateTime()),
        sa.Column("problem", sa.Text()),
        sa.Column("can_confirm", sa.Boolean(), nullable=False),
        sa.Column("skipped", sa.JSON(), nullable=False),
        sa.Column("identity", sa.Text()),
        sa.Column("mounts", sa.JSON(), nullable=False),
        sa.Column("taking", sa.JSON(none_as_null=True)),
        _belongs("synced_folders", "collection_id", "collections"),
        _belongs("synced_folders", "owner_id", "users"),
        sa.PrimaryKeyConstraint("id", name="pk_synced_folders"),
        sa.UniqueConstraint("collection_id", "path", name="uq_synced_folders_collection_id_path"),
    )
    op.create_table(
        "synced_files",
        sa.Column("folder_id", sa.String(), nullable=False),
        sa.Column("document_id", sa.String(), nullable=False),
        sa.Column("sha256", sa.String(), nullable=False),
        sa.Column("stamp", sa.String(), nullable=False),
        _belongs("synced_files", "folder_id", "synced_folders"),
        _belongs("synced_files", "document_id", "documents"),
        sa.PrimaryKeyConstraint("folder_id", "document_id", name="pk_synced_files"),
    )
    op.create_index("ix_synced_files_document_id", "synced_files", ["document_id"])


def _belongs(table: str, column: str, parent: str) -> sa.ForeignKeyConstraint:
    name = f"fk_{table}_{column}"
    return sa.ForeignKeyConstraint([column], [f"{parent}.id"], name=name, ondelete="CASCADE")
