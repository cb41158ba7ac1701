"""Ask, shape and send: from a turn's prompt to the bubbles that go out."""

import asyncio
from collections.abc import Sequence

from persona.conversation.call import write_draft
from persona.conversation.narrowing import Narrowing
from persona.conversation.parts import Parts
from persona.conversation.prompt import Prompter, continuation, rewrite_request
from persona.conversation.review import Review, explain
from persona.conversation.sender import Sender
from persona.core.outlet import Bubble
from persona.core.trace import Call, Trace
from persona.core.turn import Turn
from persona.llm.attempts import Attempts
from persona.llm.errors import Fault, ModelError
from persona.speech.draft import MAX_BUBBLES, Draft

_PLAIN_REPLIES_TO_TRUST = 3
"""Reasoning may be marked only at its end, so a model's first replies are read whole."""


class Answer:
    def __init__(
        self,
        parts: Parts,
        turn: Turn,
        trace: Trace,
        *,
        prompter: Prompter,
        narrowing: Narrowing,
        review: Review,
        sender: Sender,
    ) -> None:
        self._parts = parts
        self._turn = turn
        self._trace = trace
        self._prompter = prompter
        self._narrowing = narrowing
        self._review = review
        self._sender = sender
        self._attempts = Attempts(parts.models, parts.settings.llm.deadline, parts.clock, parts.rng)

    async def give(self) -> Draft:
        """Say the reply and return the accepted draft. Raises `ModelError` or `SendError`."""
        draft = await self._first_draft()
        bubbles = self._unsaid(draft)
        if bubbles and self._trace.calls[-1].findings:
            draft, bubbles = await self._mend(draft)
        for bubble in bubbles:
            await self._sender.say(bubble)
        self._trace.changes = sorted(draft.changes)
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
                if not (self._narrowing.after(error.fault) or await self._attempts.recover(error)):
                    raise
            else:
                self._narrowing.worked()
                return draft

    async def _mend(self, blocked: Draft) -> tuple[Draft, list[Bubble]]:
        """One rewrite. What is still blocked is dropped, unless then nobody is answered."""
        sent, drafts = self._sender.bubbles, [blocked]
        if not any(brief.no_rewrite for brief in self._turn.briefs):
            drafts = [*await self._rewrite(blocked), blocked]
        if drafts[0].silent:
            return drafts[0], []
        for draft in drafts:
            if passing := self._review.passing(sent, self._unsaid(draft)):
                return draft, passing
        if sent or not any(message.addressed for message in self._turn.new):
            return drafts[0], []
        sendable = [(draft, self._review.sendable(draft.ready)) for draft in drafts]
        return min(sendable, key=lambda pair: (not pair[1], len(self._review.blocks(pair[1]))))

    async def _rewrite(self, blocked: Draft) -> list[Draft]:
        """The new draft, or none if the call fails."""
        unsaid = self._unsaid(blocked)
        problems = explain(self._review.blocks([*self._sender.bubbles, *unsaid]))
        request = rewrite_request([bubble.text for bubble in unsaid], problems)
        try:
            return [await self._ask(Call(self._attempts.model.name, rewrite=True), request)]
        except ModelError:
            return []

    async def _ask(self, call: Call, request: str = "") -> Draft:
        """After the first send nothing starts over: the model goes on from what was sent."""
        sent, history = self._sender.bubbles, self._narrowing.shown
        notes = [request, continuation([bubble.text for bubble in sent])]
        prompt = self._prompter.build(history, "\n".join(filter(None, notes)))
        if self._parts.observer:
            self._parts.observer.asking(prompt)
        self._trace.history = [message.id for message in history]
        self._trace.calls.append(call)
        draft = Draft(
            self._prompter.stage(history), self._parts.settings.speech, MAX_BUBBLES - len(sent)
        )
        progressed = asyncio.Event()
        # A task of its own, so that typing and sending do not eat into the model's deadline.
        writing = asyncio.create_task(
            write_draft(
                self._attempts.model,
                prompt,
                draft,
                call,
                seconds=self._attempts.seconds,
                clock=self._parts.clock,
                on_text=progressed.set,
            )
        )
        writing.add_done_callback(lambda _: progressed.set())
        try:
            if call.streamed:
                await self._send_early(draft, writing, progressed)
            await writing
        finally:
            writing.cancel()
            await asyncio.gather(writing, return_exceptions=True)
        self._note_findings(call, [*sent, *self._unsaid(draft)])
        return draft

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
