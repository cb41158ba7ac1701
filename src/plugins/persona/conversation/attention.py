"""Decide: speak, wait for more, or stay quiet. It costs no model call, and always has a reason."""

from datetime import datetime, timedelta

from persona.conversation import interjection
from persona.conversation.addressing import (
    calls_by_name,
    is_follow_up,
    is_for_another,
    tells_to_be_quiet,
)
from persona.conversation.parts import Parts
from persona.conversation.request import Errand
from persona.conversation.room import Room
from persona.conversation.standing import Standing
from persona.core.chat import Chat, Message, Rank
from persona.core.trace import Reason

ADDRESSED = frozenset(
    {Reason.PRIVATE, Reason.MENTIONED, Reason.QUOTED, Reason.NAMED, Reason.FOLLOW_UP, Reason.POKED}
)

_POKE_GAP, _POKES_A_DAY = timedelta(seconds=30), 20
_HUSH = timedelta(hours=3)
_ANSWER_WINDOW = timedelta(minutes=10)
_STALE_GROUP_MUTE = timedelta(minutes=10)
_TURN_TAKES = timedelta(minutes=2)
_MAX_OWED = 10
_EMERGENCIES_A_MINUTE = 4


class Attention:
    def __init__(self, parts: Parts) -> None:
        self._parts = parts

    def addressing(self, message: Message, room: Room, account: str) -> Reason:
        """How the message is meant for the character, if it is."""
        if message.poke:
            return Reason.POKED
        if not message.chat.is_group:
            return Reason.PRIVATE
        if account in message.mentions:
            return Reason.MENTIONED
        if message.quote and message.quote.speaker and message.quote.speaker.number == account:
            return Reason.QUOTED
        if calls_by_name(message.text, self._parts.files.recent().names):
            return Reason.NAMED
        if is_for_another(message, account):
            return Reason.NOT_ADDRESSED
        goes_on = room.open_request(message.speaker.number) or is_follow_up(
            message, room, self._parts.clock.monotonic()
        )
        return Reason.FOLLOW_UP if goes_on else Reason.NOT_ADDRESSED

    def notice(self, message: Message, room: Room, standing: Standing, addressed: bool) -> bool:
        """Learn from a message how the character is being received. Whether anything changed."""
        now, changed = message.at, False
        # No notice may come when a group's mute ends, but a plain member who speaks is proof.
        was_muted_long = standing.all_muted_at and now - standing.all_muted_at > _STALE_GROUP_MUTE
        if was_muted_long and message.rank is Rank.MEMBER and not message.poke:
            standing.all_muted_at, standing.all_muted_until, changed = None, None, True
        greeted = standing.unanswered_greeting_at
        if greeted and (addressed or now - greeted < _ANSWER_WINDOW):
            standing.unanswered_greeting_at, changed = None, True
        just_spoke = any(each.own for each in room.history.messages[-2:])
        if (addressed or just_spoke) and tells_to_be_quiet(message.text):
            standing.hushed_until, room.thread, changed = now + _HUSH, None, True
        elif addressed:
            last = standing.addressed_at
            if standing.ignored_interjections or not last or abs(now - last) > _ANSWER_WINDOW:
                standing.ignored_interjections, standing.addressed_at, changed = 0, now, True
        return changed

    def hindrance(self, message: Message, room: Room, standing: Standing) -> Reason | None:
        """What keeps the character from answering a message that is meant for it."""
        parts, person = self._parts, message.speaker.number
        if standing.is_muted(message.at):
            return Reason.MUTED
        reason = self._resting(standing, message.at)
        if message.poke and not reason:
            local = message.at.astimezone(parts.settings.zone)
            reason = standing.pokes.holds_back(local, _POKE_GAP, _POKES_A_DAY)
        # A fragment that joins a waiting request costs nothing more.
        if not reason and person not in room.requests:
            reason = parts.guards.admit(message.chat, person)
        if reason and parts.faculties.is_urgent(message):
            return (
                None
                if parts.guards.admit_aside("urgent", person, _EMERGENCIES_A_MINUTE)
                else reason
            )
        if reason is Reason.ASLEEP and not message.poke:
            standing.owed = (*standing.owed, message.id)[-_MAX_OWED:]
            parts.standings.put(message.chat, standing)
        return reason

    def interjection(
        self, message: Message, room: Room, standing: Standing, account: str
    ) -> Reason:
        if not standing.interjects or is_for_another(message, account):
            return Reason.NOT_ADDRESSED
        parts = self._parts
        return self.reticence(standing, message.at) or interjection.weigh(
            message,
            room.history.messages,
            parts.files.recent().portrait,
            standing,
            parts.settings,
            parts.rng,
        )

    def reticence(self, standing: Standing, now: datetime) -> Reason | None:
        """What keeps the character from speaking unasked."""
        settings = self._parts.settings
        own = standing.quiet_hours
        quiet_hours = settings.initiative.quiet_hours if own is None else own
        if standing.is_muted(now):
            return Reason.MUTED
        if standing.is_hushed(now):
            return Reason.TOLD_TO_BE_QUIET
        # A turn that starts at the last second would end inside the quiet hours.
        if any(at.astimezone(settings.zone) in quiet_hours for at in (now, now + _TURN_TAKES)):
            return Reason.QUIET_HOURS
        return self._resting(standing, now)

    def is_asleep(self, now: datetime) -> bool:
        settings = self._parts.settings
        return now.astimezone(settings.zone) in settings.rhythm.sleep_hours

    def _resting(self, standing: Standing, now: datetime) -> Reason | None:
        if standing.is_quiet(now):
            return Reason.TOLD_TO_BE_QUIET
        return Reason.ASLEEP if self.is_asleep(now) else None


class Interjecting(Errand):
    """Asking the model uses up the day's turns, even if it then stays silent."""

    def __init__(self, parts: Parts, chat: Chat, standing: Standing) -> None:
        self._parts, self._chat, self._standing = parts, chat, standing

    def started(self) -> None:
        self._standing.interjections.add(
            self._parts.clock.now().astimezone(self._parts.settings.zone)
        )
        self._parts.standings.put(self._chat, self._standing)

    async def claim(self) -> bool:
        standing = await self._parts.standings.get(self._chat)
        standing.ignored_interjections += 1  # until somebody answers
        self._parts.standings.put(self._chat, standing)
        return True
