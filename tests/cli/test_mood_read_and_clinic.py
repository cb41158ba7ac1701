def test_mood_read_answers_line_for_line_with_no_model_or_home(cli):
    texts = ["气死我了", "好开心", "好难过", "吓死了", "居然是他", "明天开会", ""]
    result = cli("mood", "read", "--json", stdin=[{"text": text} for text in texts])
    families = [line["family"] for line in result.lines]
    assert families == ["angry", "happy", "sad", "fear", "surprise", "neutral", "neutral"]
    assert list(cli.home.iterdir()) == []


def test_mood_read_keeps_in_step_after_a_bad_line(cli):
    result = cli("mood", "read", "--json", stdin='{"text": 1}\n{"text": "谢谢"}\n')
    assert result.code == 1
    assert "error" in result.lines[0]
    assert result.lines[1]["emotion"] == "感激"


def test_mood_read_for_people(cli):
    assert cli("mood", "read", "你烦死了").out == "愤怒 50%，冲着角色来的\n"


def test_clinic_reads_a_pasted_exchange(cli, model):
    cli.use(model)
    model.say('{"sounds": "有点冲。", "kinder": "下午给你"}')
    result = cli("clinic", "--relation", "同事", stdin="他：方案呢\n我：催什么催\n".encode("gbk"))
    assert result.out == "听起来：有点冲。\n可以这样说：下午给你\n"
    assert "【关系】「同事」\n【材料】\n「他：方案呢」\n「我：催什么催」" in model.requests[0].text


def test_clinic_with_nothing_to_read(cli, model):
    cli.use(model)
    result = cli("clinic")
    assert (result.code, model.requests) == (1, [])
    assert "贴上来" in result.err


def test_clinic_remembers_in_the_chat_that_is_named(cli, model):
    cli.use(model)
    model.say('{"sounds": "有点冲。", "kinder": "下午给你"}')
    assert "记下了" in cli("clinic", "催什么催", "--remember", "private:456").out
    found = cli("memory", "search", "--json", stdin=[{"chat": "private:456", "text": "下午给你"}])
    assert "下午给你" in found.lines[0]["memories"][0]["text"]
