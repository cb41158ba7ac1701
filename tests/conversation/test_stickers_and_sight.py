import io

import pytest
from PIL import Image

from persona.speech.stickers import add_starter_stickers
from tests.support.model_server import Raw, failure
from tests.support.world import BAI


def png(colour, width=8):
    content = io.BytesIO()
    Image.new("RGB", (width, 8), colour).save(content, "PNG")
    return content.getvalue()


def pictures_in(request):
    content = request.body["messages"][-1]["content"]
    return [] if isinstance(content, str) else [p for p in content if p["type"] == "image_url"]


class TestStickers:
    @pytest.fixture(autouse=True)
    def starter_set(self, world):
        add_starter_stickers(world.home.character / "stickers")

    async def test_one_follows_the_words_and_an_unknown_meaning_sends_none(self, world):
        world.model.say("[[表情:开心]]过啦\n[[表情:生气]]", "哦[[表情:量子力学]]")
        assert await world.ask("我过了") == ["过啦", "[[表情:开心]]"]
        assert world.sent[1].bubble.sticker.content.startswith(b"\x89PNG")
        assert await world.ask("嗯哼") == ["哦"]

    async def test_it_stands_alone_for_a_feeling_but_not_for_an_answer(self, world):
        world.model.say("[[表情:开心]]", "[[表情:开心]]", "八点")
        assert await world.ask("给你带了奶茶") == ["[[表情:开心]]"]
        assert await world.ask("几点出发") == ["八点"]

    async def test_alone_and_without_a_match_it_is_put_into_words(self, world):
        world.model.say("[[表情:量子力学]]", "好耶")
        assert await world.ask("给你带了奶茶") == ["好耶"]

    async def test_switched_off_they_are_neither_taught_nor_sent(self, world):
        await world.start(SWITCHED_OFF="stickers")
        world.model.say("好[[表情:开心]]")
        assert await world.ask("走") == ["好"]
        assert "[[表情" not in world.prompt


class TestSight:
    @pytest.fixture(autouse=True)
    async def vision(self, world):
        await world.start(LLM__VISION="true", IMAGES__ALLOWED_HOSTS="127.0.0.1")
        world.model.pages |= {"/red": Raw(200, png("red")), "/blue": Raw(200, png("blue"))}
        self.red, self.blue = f"{world.model.origin}/red", f"{world.model.origin}/blue"

    async def test_only_pictures_that_are_asked_about_are_fetched(self, world):
        shown = await world.post("[图片]", BAI, pictures=(self.red,))
        await world.ask("在吗")
        assert world.model.fetched == []
        await world.ask("这是啥", quote=shown.platform_id)
        assert len(pictures_in(world.model.requests[-1])) == 1
        await world.ask("然后")
        assert "image_url" not in str(world.model.requests[-1].body)

    async def test_a_picture_sent_just_before_the_question_is_seen(self, world):
        await world.say("[图片]", pictures=(self.red,))
        await world.ask("好看吗")
        assert len(pictures_in(world.model.requests[-1])) == 1

    async def test_a_rejected_or_dead_picture_costs_only_itself(self, world):
        await world.ask("[图片]", pictures=(self.red,))
        (bad,) = pictures_in(world.model.requests[-1])
        refusal = failure(
            400, "Input data may contain inappropriate content: data_inspection_failed"
        )
        world.model.otherwise = lambda request: refusal if bad in pictures_in(request) else "蓝的"
        pictures = (self.red, self.blue, f"{world.model.origin}/gone")
        assert await world.ask("[图片][图片][图片]", pictures=pictures) == ["蓝的"]
        assert len(pictures_in(world.model.requests[-1])) == 1
        assert "第1句" in world.prompt

    @pytest.mark.parametrize("setting", [{"LLM__VISION": "false"}, {"IMAGES__ALLOWED_HOSTS": "[]"}])
    async def test_unseen_it_only_knows_that_there_was_one(self, world, setting):
        await world.start(**setting)
        await world.ask("[图片]好看吗", pictures=(self.red,))
        assert (world.model.fetched, pictures_in(world.model.requests[-1])) == ([], [])
        assert "别装作看过" in world.prompt
        assert "张图你看得到" not in world.prompt
