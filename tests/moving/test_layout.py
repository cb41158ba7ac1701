import json
from datetime import UTC, datetime

from hypothesis import given
from hypothesis import strategies as st

from persona.operations.bundle.format import read_bundle
from persona.operations.sync import pages
from persona.operations.sync.layout import Place, home_page, is_ours, join, split
from tests.support.moving import exported, remembers_the_allergy

NOW = datetime(2026, 3, 10, tzinfo=UTC)
TEXT = st.text() | st.lists(st.sampled_from([*"｜~\\ \n-好", "-->", " <!-- ", "&#10;"])).map(
    "".join
)


async def test_every_exported_item_is_in_exactly_one_place(lived):
    bundle = read_bundle(await exported(lived))
    trees = split(bundle)
    assert all(is_ours(place, path) for place, tree in trees.items() for path in tree)
    for name in bundle.files:
        assert (name in trees[Place.WIKI]) != (f"files/{name}" in trees[Place.STATE])
    texts = [b"".join(tree.values()).decode(errors="replace") for tree in trees.values()]
    for table, rows in bundle.tables.items():
        for row in rows:
            mark = row["gist"] if table == "memories" else json.dumps(row, ensure_ascii=False)
            assert [mark in text for text in texts].count(True) == 1, row
    joined = join(trees, NOW)
    assert joined.files == bundle.files
    assert joined.tables == {name: rows for name, rows in bundle.tables.items() if rows}


async def test_pages_are_flat_and_talking_does_not_change_them(lived):
    before = split(read_bundle(await exported(lived)))
    wiki = before[Place.WIKI]
    memory_pages = {"Memory.md", "Memory_private_20001.md"}
    assert wiki.keys() == {"PERSONA.md", "STYLE.md", "avatar/avatar-512.png", *memory_pages}
    assert "![头像](avatar/avatar-512.png)" in home_page("小满", wiki).decode()
    assert "嘴硬".encode() not in b"".join(wiki.values())
    await lived.wait(86400)
    assert await remembers_the_allergy(lived)
    after = split(read_bundle(await exported(lived)))
    assert after[Place.WIKI] == wiki
    assert (
        after[Place.STATE]["tables/memories.jsonl"] != before[Place.STATE]["tables/memories.jsonl"]
    )


@given(TEXT, TEXT, TEXT, TEXT, st.booleans())
def test_any_memory_reads_back_from_one_line(chat, gist, details, name, superseded):
    memory = {
        "id": "1",
        "at": "",
        "name": name,
        "chat": chat,
        "gist": gist or "空",
        "details": details,
    }
    memory["superseded"] = superseded
    page = pages.page_name(chat)
    content = pages.write_page(page, [memory])
    assert list(pages.read_page(page, content, NOW)) == [memory]
    assert content.count(b"\n") == 5
    assert content.count(b"-->") == 1
