"""What each content is, and a user's corrections to that. No stored value is changed."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("contents", sa.Column("about", sa.Text()))
    op.add_column("contents", sa.Column("about_version", sa.Integer(), nullable=False, server_default="0"))
    op.add_column("documents", sa.Column("corrections", sa.Text()))
