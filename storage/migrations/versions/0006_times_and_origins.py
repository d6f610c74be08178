"""When a passage is spoken, and where a document came from. No stored value is changed."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.add_column("passages", sa.Column("seconds", sa.JSON()))
    op.add_column("contents", sa.Column("unheard", sa.Integer(), nullable=False, server_default="0"))
    op.add_column("documents", sa.Column("origin", sa.Text()))
