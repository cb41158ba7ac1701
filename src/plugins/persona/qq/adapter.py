"""NoneBot's adapter, made patient with what clients leave out. A host's own is left as it is."""

import asyncio
from math import isfinite
from typing import Any

from nonebot.adapters.onebot.v11 import Adapter, Event, NetworkError

_QUOTE_SECONDS = 2
_DISPENSABLE = {"font": 0, "raw_message": "", "sub_type": "normal", "sender": {}}


class LenientAdapter(Adapter):
    @classmethod
    def json_to_event(cls, json_data: Any) -> Event | None:
        """An event is otherwise thrown away for lack of a field that nothing here needs."""
        if isinstance(json_data, dict) and "post_type" in json_data:
            time = json_data.get("time") or 0
            is_fractional = isinstance(time, float) and isfinite(time)
            json_data["time"] = int(time) if is_fractional else time
            if json_data["post_type"] == "message":
                json_data = _DISPENSABLE | json_data
        return super().json_to_event(json_data)

    async def _call_api(self, bot: Any, api: str, **data: Any) -> Any:
        """A message that quotes another is held until `get_msg` answers, by default for 30 s."""
        try:
            async with asyncio.timeout(_QUOTE_SECONDS if api == "get_msg" else None):
                return await super()._call_api(bot, api, **data)
        except TimeoutError:
            raise NetworkError(f"{api} timed out") from None
