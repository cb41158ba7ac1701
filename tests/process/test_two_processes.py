from tests.support.process import BotProcess, eventually, write_character


def test_an_account_moves_to_another_process_when_its_own_is_killed(
    bot, model, postgres, postgres_server, tmp_path_factory
):
    other = BotProcess(tmp_path_factory.mktemp("other"), model)
    write_character(other.home)
    try:
        for process in (bot, other):  # together, on an empty database
            process.configure(PERSONA__DATABASE_URL=postgres)
            process.launch()
        qq = bot.connect()
        eventually(other._is_listening)
        model.say("好[[提醒:1秒后｜关火]]", "火关了没", "行[[提醒:1小时后｜收衣服]]")
        qq.in_private("1秒后提醒我关火")
        assert [qq.next_sent().text, qq.next_sent().text] == ["好", "火关了没"]
        qq.in_private("1小时后提醒我收衣服")
        assert qq.next_sent().text == "行"
        eventually(lambda: postgres_server.sql(postgres, "SELECT 1 FROM messages WHERE text='行'"))
        bot.kill()
        assert postgres_server.sql(postgres, "UPDATE reminders SET due = due - 3600") == "UPDATE 1"

        model.say("衣服收了没", "记得啊")
        moved = other.connect()
        assert moved.next_sent().text == "衣服收了没"
        moved.in_private("还记得刚才说啥吗")
        assert moved.next_sent().text == "记得啊"
        assert "1秒后提醒我关火" in model.requests[-1].text
        assert postgres_server.sql(postgres, "SELECT count(*) FROM reminders") == "0"
        assert (len(qq.sent), len(moved.sent), len(model.requests)) == (3, 2, 5)
        assert "保护模式" not in bot.log + other.log
    finally:
        other.kill()


def test_a_second_process_in_the_same_home_waits_for_the_first(bot, model):
    first, other = bot.start(), BotProcess(bot.home, model)
    try:
        second = other.start()
        assert f"进程号 {bot.process.pid}" in other.log
        for qq in (second, first):
            qq.in_private("在吗")
        assert first.next_sent().text == "第1句"
        assert bot.cli("usage").returncode == 0
        assert second.sent == []
        bot.kill()
        second.in_private("还在吗")
        assert second.next_sent().text
    finally:
        other.kill()
