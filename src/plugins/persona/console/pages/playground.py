"""A chat to try the character in."""

from starlette.responses import JSONResponse, Response

from persona.console.sandbox import PLAYGROUND, SPEAKERS, Line
from persona.console.visit import Gone, Route, Visit
from persona.conversation.hearing import MAX_MESSAGE_CHARACTERS
from persona.core.chat import Chat
from persona.core.errors import PersonaError
from persona.core.files import MAX_FILE_BYTES
from persona.operations.new_home import CHARACTER_FILES
from persona.operations.timeline import timeline


async def _page(visit: Visit) -> Response:
    sandbox, chat = visit.sandboxes.find(visit.session, visit.home), _chat(visit)
    lines = [line for line in sandbox.lines if line.chat == chat] if sandbox else []
    return visit.page("playground", chat=chat, lines=lines, speakers=SPEAKERS)


async def _say(visit: Visit) -> Response:
    chat, text, poke = _chat(visit), visit.word("text"), bool(visit.word("poke"))
    if not poke and not 0 < len(text) <= MAX_MESSAGE_CHARACTERS:
        raise PersonaError(f"一条消息要有字，最多 {MAX_MESSAGE_CHARACTERS} 个", "改一下再发")
    speaker = SPEAKERS[visit.number("speaker") % len(SPEAKERS) if chat.is_group else 0]
    drafts = {name: visit.text(name) for name in CHARACTER_FILES if name in visit.form}
    sandbox = await visit.sandboxes.enter(visit.session, visit.parts)
    line = Line(chat, speaker, text, poke=poke)
    lines = await sandbox.tell(line, drafts, mention=bool(visit.word("mention")))
    if visit.is_scripted:
        return JSONResponse({"html": visit.render("playground_lines", lines=lines)})
    return visit.done("", visit.url("/playground", kind=chat.kind))


async def _turn(visit: Visit) -> Response:
    if sandbox := visit.sandboxes.find(visit.session, visit.home):
        for trace in filter(None, (line.trace for line in sandbox.lines)):
            if trace.id == visit.word("id"):
                story = await timeline(sandbox.engine.parts, trace, sandbox.watch)
                back = visit.url("/playground", kind=trace.chat.kind)
                return visit.page("turn", story=story, section="playground", back=back)
    raise Gone("这段试聊已经清空了", "再聊一句看看")


async def _clear(visit: Visit) -> Response:
    await visit.sandboxes.discard(visit.session, visit.home)
    return visit.done("清空了", visit.url("/playground", kind=_chat(visit).kind))


def _chat(visit: Visit) -> Chat:
    return Chat("group" if visit.word("kind") == "group" else "private", PLAYGROUND)


ROUTES = (
    Route("GET", "/playground", _page),
    Route("GET", "/playground/turn", _turn),
    Route("POST", "/playground/say", _say, limit=3 * MAX_FILE_BYTES),
    Route("POST", "/playground/clear", _clear),
)
