"""Ask, shape and send: from a turn's prompt to the bubbles that go out."""

import asyncio
from collections.abc import Sequence

from persona.conversation.budget import OverBudget, Spender
from persona.conversation.call import write_draft
from persona.conversation.narrowing import Narrowing
from persona.conversation.parts import Parts
from persona.conversation.prompt import Prompter, continuation, for_display, rewrite_request
from persona.conversation.review import Review, explain
from persona.conversation.room import Room
from persona.conversation.sender import Sender
from persona.conversation.sight import Sight
from persona.core.errors import PersonaError
from persona.core.log import logger
from persona.core.outlet import Bubble, SendError
from persona.core.trace import Call, Trace
from persona.core.turn import Objection, Reply, Turn
from persona.llm.attempts import Attempts
from persona.llm.errors import Fault, ModelError
from persona.llm.exchange import Prompt
from persona.speech.draft import Draft

_PLAIN_REPLIES_TO_TRUST = 3
"""Reasoning may be marked only at its end, so a model's first replies are read whole."""
_CANNOT_KEEP = "我这边现在记不下东西，到时候没法提醒你"


class Answer:
    def __init__(
        self,
        parts: Parts,
        room: Room,
        turn: Turn,
        trace: Trace,
        *,
        prompter: Prompter,
        sender: Sender,
        spender: Spender,
    ) -> None:
        self._parts = parts
        self._room = room
        self._turn = turn
        self._trace = trace
        self._prompter = prompter
        self._sender = sender
        self._spender = spender
        self._narrowing = Narrowing(turn, room.history)
        self._review = Review(parts.linter, parts.settings.speech.exempt_phrases, turn)
        self._sight = Sight()
        self._attempts = Attempts(parts.models, parts.settings.llm.deadline, parts.clock, parts.rng)

    async def give(self) -> Draft:
        """Say the reply and return the accepted draft.

        Raises `ModelError`, `OverBudget` or `SendError`.
        """
        await self._parts.budget.admit(self._spender)
        if any(model.vision for model in self._parts.models):
            self._sight = await Sight.of(self._turn, self._parts.pictures)
        draft = await self._first_draft()
        bubbles, objection = self._unsaid(draft), await self._objection(draft)
        if objection or (bubbles and self._trace.calls[-1].findings):
            draft, bubbles = await self._mend(draft, objection)
            objection = await self._objection(draft)
        self._trace.changes = sorted(draft.changes)
        if objection and objection.instead:
            await self._sender.announce(objection.instead, withheld=False)
        elif not await self._keep_promises(draft):
            await self._sender.announce(_CANNOT_KEEP)
        else:
            for bubble in bubbles:
                await self._sender.say(bubble)
            if not draft.silent and (self._sender.bubbles or not (objection or draft.ready)):
                await self._add_sticker(draft)
        return draft

    async def _first_draft(self) -> Draft:
        may_hurry = not any(brief.no_early_bubble for brief in self._turn.briefs)
        while True:
            trusted = self._attempts.model.plain_replies >= _PLAIN_REPLIES_TO_TRUST
            call = Call(self._attempts.model.name, streamed=may_hurry and trusted)
            try:
                draft = await self._ask(call)
                if draft.empty and not self._sender.bubbles:
                    call.fault = Fault.EMPTY
                    raise ModelError(Fault.EMPTY)
            except ModelError as error:
                if not await self._recover(error, call):
                    raise
            else:
                self._narrowing.worked()
                return draft

    async def _recover(self, error: ModelError, call: Call) -> bool:
        """Whether there is something else to try."""
        if call.pictures:
            about_a_field = error.fault is Fault.REJECTED and self._attempts.model.adapt_to(error)
            if about_a_field or self._sight.after(error.fault):
                return True
        return self._narrowing.after(error.fault) or await self._attempts.recover(error)

    async def _mend(
        self, blocked: Draft, objection: Objection | None
    ) -> tuple[Draft, list[Bubble]]:
        """One rewrite. What is still blocked is dropped, unless then nobody is answered."""
        sent, drafts = self._sender.bubbles, [blocked]
        if any(brief.no_rewrite for brief in self._turn.briefs):
            return blocked, self._review.sendable(self._unsaid(blocked))
        if rewritten := await self._rewrite(blocked, objection):
            drafts = [rewritten] if objection else [rewritten, blocked]
        if drafts[0].silent:
            # After a part has gone out, what the first draft promised still holds.
            return (drafts[-1] if sent else drafts[0]), []
        for draft in drafts:
            if passing := self._review.passing(sent, self._unsaid(draft)):
                return draft, passing
        if sent or not self._turn.is_asked:
            return drafts[0], []
        sendable = [(draft, self._review.sendable(draft.ready)) for draft in drafts]
        return min(sendable, key=lambda pair: (not pair[1], len(self._review.blocks(pair[1]))))

    async def _rewrite(self, blocked: Draft, objection: Objection | None) -> Draft | None:
        unsaid = self._unsaid(blocked)
        problems = explain(self._review.blocks([*self._sender.bubbles, *unsaid]))
        problems += [objection.why] if objection else []
        request = rewrite_request([bubble.text for bubble in unsaid], problems)
        try:
            return await self._ask(Call(self._attempts.model.name, rewrite=True), request)
        except (ModelError, OverBudget):
            return None

    async def _objection(self, draft: Draft) -> Objection | None:
        if draft.silent:
            return None
        return await self._parts.faculties.objection(self._turn, self._as_reply(draft))

    async def _keep_promises(self, draft: Draft) -> bool:
        try:
            for faculty, reply in self._parts.faculties.promises_in(self._as_reply(draft)):
                self._sender.commit()
                self._trace.labels += await faculty.absorb(self._turn, reply) or ()
        except PersonaError as error:
            logger.error("{} 答应的事存不下来：{}", self._turn.chat, error)
            return False
        return True

    async def _add_sticker(self, draft: Draft) -> None:
        if not self._parts.settings.has("stickers"):
            return
        recent = self._room.stickers_sent
        sticker = self._parts.stickers.choose(self._turn, draft.markers, tuple(recent))
        if not sticker or self._sender.room_left <= 0:
            return
        try:
            await self._sender.say(Bubble((), sticker=sticker))
        except SendError as error:
            if not self._sender.messages:
                raise
            logger.warning("{} 的表情包没发出去：{}", self._turn.chat, error)
        recent.append(sticker.name)

    async def _ask(self, call: Call, request: str = "") -> Draft:
        """After the first send nothing starts over: the model goes on from what was sent."""
        sent, history = self._sender.bubbles, self._narrowing.shown
        notes = [request, continuation([bubble.text for bubble in sent])]
        pictures = self._sight.pictures if self._attempts.model.vision else ()
        prompt = self._prompter.build(history, "\n".join(filter(None, notes)), pictures)
        call.pictures = len(pictures)
        self._trace.history = [message.id for message in history]
        room_left = max(self._sender.room_left, 1)
        draft = Draft(self._prompter.stage(history), self._parts.settings.speech, room_left)
        progressed = asyncio.Event()
        # A task of its own, so that typing and sending do not eat into the model's deadline.
        writing = asyncio.create_task(self._write(prompt, draft, call, progressed))
        writing.add_done_callback(lambda _: progressed.set())
        try:
            if call.streamed:
                await self._send_early(draft, writing, progressed)
            await writing
        finally:
            writing.cancel()
            await asyncio.gather(writing, return_exceptions=True)
        if self._parts.observer:
            self._parts.observer.drafted(self._parts, self._trace, draft.raw)
        self._note_findings(call, [*sent, *self._unsaid(draft)])
        return draft

    async def _write(
        self, prompt: Prompt, draft: Draft, call: Call, progressed: asyncio.Event
    ) -> None:
        parts, attempts = self._parts, self._attempts
        async with parts.budget.call(self._spender, call, attempts):
            self._trace.calls.append(call)
            if parts.observer:
                parts.observer.asking(for_display(prompt))
            await write_draft(
                attempts.model,
                prompt,
                draft,
                call,
                seconds=attempts.seconds,
                clock=parts.clock,
                on_text=progressed.set,
            )

    def _as_reply(self, draft: Draft) -> Reply:
        bubbles = [*self._sender.bubbles, *self._unsaid(draft)]
        return Reply("\n".join(bubble.text for bubble in bubbles), tuple(draft.markers))

    async def _send_early(
        self, draft: Draft, writing: asyncio.Task[None], progressed: asyncio.Event
    ) -> None:
        """Send bubbles as they become whole, until one is blocked or the stream ends."""
        said_before = list(self._sender.bubbles)
        while not (writing.done() and (writing.exception() or not draft.ready)):
            if not (upcoming := draft.ready[:1]):
                await progressed.wait()
                progressed.clear()
            elif upcoming[0] in said_before:
                draft.take()
            elif self._review.blocks([*self._sender.bubbles, *upcoming]):
                return
            else:
                await self._sender.typist.type(upcoming[0].text)
                if draft.ready[:1] == upcoming:  # the model may have taken it back meanwhile
                    draft.take()
                    await self._sender.send(upcoming[0])

    def _unsaid(self, draft: Draft) -> list[Bubble]:
        """A model that is told to go on often starts over all the same."""
        return [bubble for bubble in draft.ready if bubble not in self._sender.bubbles]

    def _note_findings(self, call: Call, bubbles: Sequence[Bubble]) -> None:
        for finding in self._review.findings(bubbles):
            codes = call.findings if finding.level == "block" else call.hints
            if finding.code not in codes:
                codes.append(finding.code)
