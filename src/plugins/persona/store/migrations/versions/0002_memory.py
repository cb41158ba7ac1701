"""Memories, and the log of questions about fuzzy ones."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def _columns(**names_by_type: str) -> list[sa.Column[Any]]:
    position = sa.BigInteger().with_variant(sa.Integer, "sqlite")
    return [sa.Column("position", position, primary_key=True)] + [
        sa.Column(name, getattr(sa, kind), nullable=False)
        for kind, names in names_by_type.items()
        for name in names.split()
    ]


def upgrade() -> None:
    op.create_table(
        "memories",
        *_columns(
            Text="id character chat kind gist details person name teller involves source origin "
            "essence terms vector_model",
            Double="at recalled_at",
            Integer="salience strength recalls terms_version",
            Boolean="superseded",
        ),
        sa.Column("vector", sa.LargeBinary),
        sa.Index("memories_by_id", "id", "character", unique=True),
        sa.Index("memories_by_chat", "chat", "position"),
        sa.Index("memories_by_essence", "essence", "character"),
        sa.Index("memories_by_person", "person", "character"),
        sa.Index("memories_by_vector_model", "vector_model"),
    )
    op.create_table("probes", *_columns(Text="character chat person outcome", Double="at"))
