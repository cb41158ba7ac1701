"""docs/settings.md ends in a table made from the settings. UPDATE_SNAPSHOT=1 rewrites it."""

import json
import os
from pathlib import Path

from pydantic_core import to_jsonable_python

from persona.core.hours import Hours
from persona.core.settings import ServerSettings
from persona.core.settings_loader import setting_fields

PAGE = Path(__file__).parents[2] / "docs" / "settings.md"
HEADER = "| Setting | Default | 含义 |\n|---|---|---|\n"


def row(name, field):
    default = field.default
    default = str(default) if isinstance(default, Hours) else to_jsonable_python(default)
    text = default if isinstance(default, str) else json.dumps(default, ensure_ascii=False)
    shown = "" if default in (None, "", [], {}) else f"`{text}`"
    return f"| `{name}` | {shown} | {field.description} |\n"


def test_the_reference_lists_every_setting_as_it_is():
    fields = [*setting_fields(ServerSettings, ""), *setting_fields()]
    assert all(field.description for _, field in fields)
    prose = PAGE.read_text("utf-8").partition(HEADER)[0]
    expected = prose + HEADER + "".join(row(name, field) for name, field in fields)
    if os.environ.get("UPDATE_SNAPSHOT"):
        PAGE.write_text(expected, "utf-8")
    assert PAGE.read_text("utf-8") == expected
