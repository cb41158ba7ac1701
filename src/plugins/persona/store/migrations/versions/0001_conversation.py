"""The conversation: messages, traces, usage, states and reminders."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def _position() -> sa.Column[Any]:
    return sa.Column(
        "position", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True
    )


def _required(kind: type[sa.types.TypeEngine[Any]], names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name in names.split()]


def _optional(kind: type[sa.types.TypeEngine[Any]], names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind) for name in names.split()]


def upgrade() -> None:
    op.create_table(
        "messages",
        _position(),
        *_required(sa.Text, "id character chat person name text"),
        *_required(sa.Double, "at"),
        *_required(sa.Boolean, "own addressed withheld digested"),
        *_optional(sa.Text, "answers platform_id"),
        *_optional(sa.Text, "quote_platform_id quote_person quote_name quote_text"),
        sa.Index("messages_by_id", "id", unique=True),
        sa.Index("messages_by_chat", "character", "chat", "position"),
        sa.Index("messages_by_platform_id", "character", "chat", "platform_id"),
        sa.Index("messages_by_time", "at"),
        sa.Index("messages_to_digest", "character", "digested", "chat"),
    )
    op.create_table(
        "traces",
        _position(),
        *_required(sa.Text, "character chat trace"),
        *_required(sa.Double, "at"),
        *_optional(sa.Text, "person"),
        sa.Index("traces_by_chat", "chat", "position"),
        sa.Index("traces_by_time", "at"),
    )
    op.create_table(
        "usage",
        _position(),
        *_required(sa.Text, "character model"),
        *_required(sa.Double, "at"),
        *_optional(sa.Text, "chat person"),
        *_required(sa.Integer, "input_tokens cached_tokens output_tokens"),
        *_required(sa.Boolean, "estimated"),
        sa.Index("usage_by_time", "at"),
    )
    op.create_table(
        "states",
        *_required(sa.Text, "character chat person name value"),
        sa.PrimaryKeyConstraint("character", "chat", "person", "name"),
        sa.Index("states_by_name", "character", "name"),
    )
    op.create_table(
        "reminders",
        *_required(sa.Text, "id character chat person name text"),
        *_required(sa.Double, "due"),
        sa.PrimaryKeyConstraint("id"),
        sa.Index("reminders_by_time", "due"),
    )
    op.bulk_insert(op.create_table("revision", *_required(sa.Integer, "number")), [{"number": 0}])
