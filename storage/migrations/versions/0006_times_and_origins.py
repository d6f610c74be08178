"""When a passage is spoken, and where a document came from."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"

TIMES = ("__:__:__", "_:__:__", "__:__")


def upgrade() -> None:
    op.add_column("passages", sa.Column("seconds", sa.JSON()))
    op.add_column("contents", sa.Column("unheard", sa.Integer(), nullable=False, server_default="0"))
    op.add_column("documents", sa.Column("origin", sa.Text()))
    op.add_column("contents", sa.Column("seconds", sa.Float()))
    # Subtitles were read as paragraphs that begin "(00:12:05) ". As an older reader's, they alone are redone.
    starts = " OR ".join(f"reading LIKE :start{n}" for n in range(len(TIMES)))
    redo = sa.text(
        "UPDATE contents SET reader_version = 3 WHERE reader_version = 4 AND pages = 0 "
        f"AND EXISTS (SELECT 1 FROM readings WHERE content_id = contents.id AND ({starts}))"
    )
    op.execute(
        redo.bindparams(**{f"start{n}": f'{{"blocks":[{{"text":"({x}) %' for n, x in enumerate(TIMES)})
    )
