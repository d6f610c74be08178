"""Review grids, and users' sets of columns. No stored value is changed."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def _belongs_to(table: str, columns: list[str], parent: str, keys: list[str]) -> sa.ForeignKeyConstraint:
    return sa.ForeignKeyConstraint(
        columns, [f"{parent}.{key}" for key in keys], name=f"fk_{table}_{columns[0]}", ondelete="CASCADE"
    )


def upgrade() -> None:
    row, cell = ["grid_id", "document_id"], ["grid_id", "document_id", "column_id"]
    op.create_table(
        "grids",
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("collection_id", sa.String(), nullable=False),
        sa.Column("owner_id", sa.String()),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("columns", sa.JSON(), nullable=False),
        sa.Column("choices", sa.JSON(), nullable=False),
        sa.Column("chooser", sa.String(), nullable=False),
        sa.Column("run", sa.String()),
        sa.Column("seen_at", sa.DateTime()),
        sa.Column("activity", sa.Text()),
        sa.Column("error", sa.JSON()),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.Column("updated_at", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_grids"),
        _belongs_to("grids", ["collection_id"], "collections", ["id"]),
        _belongs_to("grids", ["owner_id"], "users", ["id"]),
    )
    op.create_index("ix_grids_collection_id", "grids", ["collection_id"])
    op.create_table(
        "grid_rows",
        *(sa.Column(name, sa.String(), nullable=False) for name in row),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint(*row, name="pk_grid_rows"),
        _belongs_to("grid_rows", ["grid_id"], "grids", ["id"]),
        _belongs_to("grid_rows", ["document_id"], "documents", ["id"]),
    )
    op.create_index("ix_grid_rows_document_id", "grid_rows", ["document_id"])
    op.create_table(
        "grid_cells",
        *(sa.Column(name, sa.String(), nullable=False) for name in cell),
        sa.Column("state", sa.String(), nullable=False),
        sa.Column("result", sa.Text()),
        sa.Column("version", sa.String()),
        sa.Column("correction", sa.JSON()),
        sa.Column("reviewed", sa.Text()),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint(*cell, name="pk_grid_cells"),
        _belongs_to("grid_cells", row, "grid_rows", row),
    )
    op.create_table(
        "grid_sources",
        *(sa.Column(name, sa.String(), nullable=False) for name in cell),
        sa.Column("sources", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint(*cell, name="pk_grid_sources"),
        _belongs_to("grid_sources", cell, "grid_cells", cell),
    )
    op.create_table(
        "column_sets",
        sa.Column("owner_id", sa.String(), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("columns", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("owner_id", "name", name="pk_column_sets"),
        _belongs_to("column_sets", ["owner_id"], "users", ["id"]),
    )
