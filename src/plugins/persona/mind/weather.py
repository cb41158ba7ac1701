"""Weather that a friend would bring up. The data is Open-Meteo's (CC BY 4.0)."""

import asyncio
import json
from datetime import date, datetime, timedelta
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import httpx

from persona.core.clock import Clock
from persona.core.errors import PersonaError
from persona.core.log import logger
from persona.core.streams import read_past
from persona.core.text import has_han, one_line

GEOCODING_URL = "https://geocoding-api.open-meteo.com/v1/search"
FORECAST_URL = "https://api.open-meteo.com/v1/forecast"

_PATIENCE_SECONDS = 10.0
_LARGEST_RESPONSE = 64 * 1024
_LONGEST_NAME = 40
_FRESH_FOR = timedelta(hours=3)
_DAILY = {
    "weather_code": (0, 99),
    "temperature_2m_max": (-90, 60),
    "temperature_2m_min": (-90, 60),
    "precipitation_sum": (0, 2000),
    "wind_speed_10m_max": (0, 400),
}
"""What is asked for, in the order of `_Day`, and the values that can be true."""
_UNREACHABLE = (httpx.HTTPError, httpx.InvalidURL, TimeoutError, ImportError)
_MALFORMED = (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError)

_SNOW = frozenset({71, 73, 75, 77, 85, 86})
_FREEZING_RAIN = frozenset({56, 57, 66, 67})
_THUNDER = frozenset({95, 96, 99})
# Millimetres in a day, as Chinese forecasts grade them. Under one, nobody takes an umbrella.
_RAIN = ((50, "暴雨"), (25, "大雨"), (10, "中雨"), (1, "小雨"))
_HOT, _FREEZING, _BITTER, _SHARP_DROP = 35, 0, -10, 8
_STRONG_WIND = 39
"""Kilometres an hour: force 6."""


class Place(NamedTuple):
    name: str
    latitude: float
    longitude: float


class _Day(NamedTuple):
    code: float | None = None
    high: float | None = None
    low: float | None = None
    rain: float | None = None
    wind: float | None = None


class _Forecast(NamedTuple):
    fetched: datetime
    utc_offset: timedelta
    days: dict[date, _Day]


class Weather:
    def __init__(
        self, clock: Clock, geocoding_url: str = GEOCODING_URL, forecast_url: str = FORECAST_URL
    ) -> None:
        self._clock = clock
        self._geocoding_url = geocoding_url
        self._forecast_url = forecast_url
        self._client: httpx.AsyncClient | None = None
        self._forecasts: dict[Place, _Forecast] = {}
        self._fetching = asyncio.Lock()

    async def close(self) -> None:
        client, self._client = self._client, None
        if client:
            await client.aclose()

    async def locate(self, city: str) -> Place | None:
        """The place keeps the name that it was asked for by, never one that the service sent."""
        city = one_line(city)
        if not 2 <= len(city) <= _LONGEST_NAME or not city.isprintable():
            return None
        try:
            for name in _spellings(city):
                found = await self._get(self._geocoding_url, name=name, count=10, language="zh")
                if results := found.get("results"):
                    # Villages share their names with cities.
                    best = max(results, key=lambda result: result.get("population") or 0)
                    latitude = _within(best["latitude"], -90, 90)
                    longitude = _within(best["longitude"], -180, 180)
                    if latitude is None or longitude is None:
                        raise ValueError("no such coordinates")
                    return Place(city, latitude, longitude)
        except _UNREACHABLE + _MALFORMED as error:
            raise PersonaError(
                "天气服务（Open-Meteo）现在用不了", "过一会儿再试，一直不行就检查网络和代理设置"
            ) from error
        return None

    async def worth_mentioning(self, place: Place) -> str | None:
        """A fact about today at that place. None on an ordinary day, and on any failure."""
        async with self._fetching:
            now = self._clock.now()
            self._forecasts = {
                known: forecast
                for known, forecast in self._forecasts.items()
                if abs(now - forecast.fetched) < _FRESH_FOR
            }
            if place not in self._forecasts:
                self._forecasts[place] = await self._fetch(place, now)
            forecast = self._forecasts[place]
        today = (now + forecast.utc_offset).date()
        yesterday = today - timedelta(days=1)
        return _remark(forecast.days.get(today, _Day()), forecast.days.get(yesterday, _Day()))

    async def _fetch(self, place: Place, now: datetime) -> _Forecast:
        try:
            found = await self._get(
                self._forecast_url,
                latitude=place.latitude,
                longitude=place.longitude,
                daily=",".join(_DAILY),
                timezone="auto",
                past_days=1,
                forecast_days=2,  # so that what is cached is still right after midnight
            )
            daily = found["daily"]
            days = {
                date.fromisoformat(day): _Day(
                    *(_within(daily[name][index], *limits) for name, limits in _DAILY.items())
                )
                for index, day in enumerate(daily["time"])
            }
            offset = _within(found["utc_offset_seconds"], -86400, 86400)
            return _Forecast(now, timedelta(seconds=offset or 0), days)
        except _UNREACHABLE + _MALFORMED as error:
            logger.warning("没查到天气（{}），过几个小时再试", type(error).__name__)
            return _Forecast(now, timedelta(0), {})

    async def _get(self, url: str, **query: str | float) -> Any:
        if self._client is None:
            # A system proxy would otherwise be asked for localhost too.
            local = urlsplit(url).hostname in ("localhost", "127.0.0.1", "::1")
            self._client = httpx.AsyncClient(
                timeout=None, trust_env=not local, headers={"Accept-Encoding": "identity"}
            )
        async with (
            asyncio.timeout(_PATIENCE_SECONDS),
            self._client.stream("GET", url, params=query) as response,
        ):
            response.raise_for_status()
            body = await read_past(_LARGEST_RESPONSE, response.aiter_raw())
        if len(body) > _LARGEST_RESPONSE:
            raise ValueError("response too large")
        return json.loads(body)


def _spellings(city: str) -> list[str]:
    """The service matches a short name exactly, and lists some cities with 市 and some without."""
    if not has_han(city):
        return [city]
    name = city.rpartition("省")[2].rpartition("自治区")[2].strip() or city
    if len(name) > 2 and name.endswith(("市", "县", "縣", "区", "區")):
        return [name, name[:-1]]
    return [name, f"{name}市"]


def _within(value: object, lowest: float, highest: float) -> float | None:
    return value if isinstance(value, int | float) and lowest <= value <= highest else None


def _remark(today: _Day, yesterday: _Day) -> str | None:
    wind = "风很大" if (today.wind or 0) >= _STRONG_WIND else None
    facts = [fact for fact in (_falling(today), _temperature(today, yesterday), wind) if fact]
    return f"今天{'，'.join(facts)}" if facts else None


def _falling(today: _Day) -> str | None:
    if today.code in _THUNDER:
        return "有雷雨"
    if today.code in _FREEZING_RAIN:
        return "有冻雨"
    if today.code in _SNOW:
        return "有雪"
    return next((f"有{name}" for least, name in _RAIN if (today.rain or 0) >= least), None)


def _temperature(today: _Day, yesterday: _Day) -> str | None:
    high, low = today.high, today.low
    if high is None or low is None:
        return None
    if high >= _HOT:
        return f"很热，最高{_degrees(high)}"
    if yesterday.high is not None and yesterday.high - high >= _SHARP_DROP:
        return f"比昨天降了{_degrees(yesterday.high - high)}，最高{_degrees(high)}"
    # In a northern winter every day is cold, so it is news only when it is colder than it was.
    before = yesterday.low
    if before is None:
        news = low <= _BITTER
    else:
        news = (low <= _FREEZING and before - low >= 3) or low <= _BITTER < before
    return f"很冷，最低{_degrees(low)}" if news else None


def _degrees(celsius: float) -> str:
    whole = round(celsius)
    return f"零下{-whole}度" if whole < 0 else f"{whole}度"
