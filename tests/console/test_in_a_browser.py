"""From an empty folder to a changed reply on QQ, in Chromium, at a phone's width."""

import os
import re
import shutil

import pytest

from tests.support.model_server import PATIENCE
from tests.support.process import KEY, BotProcess, eventually


@pytest.fixture
def page():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not os.environ.get("REQUIRE_BROWSER"):
        pytest.importorskip("playwright")
        if not chromium:
            pytest.skip("no chromium on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        page, complaints = browser.new_page(viewport={"width": 390, "height": 844}), []
        page.set_default_timeout(PATIENCE * 1000)
        page.on("pageerror", lambda error: complaints.append(str(error)))
        page.on("console", lambda line: "Policy" in line.text and complaints.append(line.text))
        yield page
        browser.close()
    assert complaints == []


@pytest.fixture
def newcomer(tmp_path, model):
    bot = BotProcess(tmp_path, model)
    bot.settings = {name: value for name, value in bot.settings.items() if "LLM" not in name}
    bot.configure()
    bot.launch()
    yield bot
    bot.kill()


def test_from_an_empty_folder_to_a_changed_reply(newcomer, page, model):
    model.otherwise = lambda request: "我在守灯塔" if "守灯塔的" in request.text else "刚下班"
    link = eventually(lambda: re.search(r"http://\S+/setup#code=\S+", newcomer.log))[0]
    eventually(newcomer._is_listening)
    page.goto(link)
    page.get_by_label("服务商").select_option(label="其他兼容 OpenAI 的接口")
    page.get_by_label("接口地址").fill(model.url)
    page.get_by_label("API 密钥").fill(KEY)
    page.get_by_label("模型名").fill("scripted")
    qq = newcomer.connect()
    page.get_by_text("10001 连上了").wait_for()
    page.get_by_role("button", name="试一下并保存").click()
    page.get_by_text("正在用 scripted").wait_for()
    assert KEY not in page.content()
    qq.in_private("在干嘛")
    assert qq.next_sent().text == "刚下班"

    page.get_by_role("link", name="改人设").click()
    editor, file = page.get_by_label("PERSONA.md"), newcomer.home / ".qq-persona" / "PERSONA.md"
    saved = editor.input_value()
    editor.fill(saved.replace("## 背景", "## 背影"))
    assert page.locator("#lines .marked").first.text_content() == "## 背影"
    editor.fill(saved.replace("## 背景", "## 背景\n- 是个守灯塔的"))
    page.locator("#preview").get_by_text("是个守灯塔的").wait_for()

    page.locator("#editor").get_by_role("link", name="试聊").click()
    page.get_by_label("消息").fill("<b>你在哪</b>")
    page.get_by_role("button", name="发送").click()
    page.get_by_text("我在守灯塔").wait_for()
    assert page.locator(".mine p").text_content() == "<b>你在哪</b>"
    page.locator("#talk").get_by_role("link", name="为什么").click()
    page.locator(".timeline").wait_for()
    assert "是个守灯塔的" in page.locator(".timeline").text_content()
    assert file.read_text("utf-8") == saved

    page.get_by_role("link", name="角色", exact=True).click()
    page.get_by_text("还没保存").wait_for()
    page.get_by_role("button", name="保存").click()
    page.get_by_text("存好了").wait_for()
    qq.in_private("你在哪")
    assert qq.next_sent().text == "我在守灯塔"

    page.get_by_role("link", name="表情包").click()
    stickers = file.parent / "stickers"
    content = next(stickers.iterdir()).read_bytes()
    upload = {"name": "撒娇.png", "mimeType": "image/png", "buffer": content}
    page.locator("[type=file]").set_input_files(upload)
    page.get_by_text("加了 1 个").wait_for()
    page.on("dialog", lambda question: question.accept())
    page.locator("li", has=page.get_by_alt_text("撒娇")).get_by_text("删除").click()
    page.get_by_text("删掉了").wait_for()
    assert not (stickers / "撒娇.png").exists()
