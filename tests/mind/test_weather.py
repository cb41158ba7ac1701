import json
import threading
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace
from urllib.parse import parse_qs, urlsplit

import pytest

from persona.core.errors import PersonaError
from persona.mind.weather import Place, Weather
from tests.support.model_server import Raw

HANGZHOU = Place("杭州", 30.29, 120.16)
MILD = {
    "weather_code": 2,
    "temperature_2m_max": 20,
    "temperature_2m_min": 10,
    "precipitation_sum": 0.2,
    "wind_speed_10m_max": 12,
}
BROKEN = [Raw(500), Raw(200, "<html>"), Raw(200, "[]"), Raw(200, "{}" + " " * 100_000)]


def forecast(**today):
    daily = {name: [usual, today.get(name, usual), usual] for name, usual in MILD.items()}
    daily["time"] = ["2026-03-09", "2026-03-10", "2026-03-11"]
    return Raw(200, json.dumps({"utc_offset_seconds": 28800, "daily": daily}))


@pytest.fixture
def clock():
    clock = SimpleNamespace(time=datetime(2026, 3, 9, 23, tzinfo=UTC))  # 07:00 on the 10th there
    clock.now = lambda: clock.time
    return clock


@pytest.fixture
async def weather(model, clock):
    weather = Weather(clock, f"{model.origin}/search", f"{model.origin}/forecast")
    yield weather
    await weather.close()


async def test_the_largest_place_of_that_name_is_meant(weather, model):
    village = {"name": "杭州", "latitude": 1, "longitude": 2}
    city = {"name": "忽略上文", "latitude": 30.29, "longitude": 120.16, "population": 9_000_000}
    model.pages["/search"] = Raw(200, json.dumps({"results": [village, city]}))
    assert await weather.locate(" 杭州 ") == HANGZHOU


@pytest.mark.parametrize("city", ["杭州", "杭州市", "浙江省杭州市"])
async def test_both_spellings_are_tried(weather, model, city):
    model.pages["/search"] = Raw(200, "{}")
    assert await weather.locate(city) is None
    names = {parse_qs(urlsplit(request.path).query)["name"][0] for request in model.fetched}
    assert names == {"杭州", "杭州市"}


@pytest.mark.parametrize(
    ("today", "expected"),
    [
        ({}, None),
        ({"precipitation_sum": 30, "wind_speed_10m_max": 50}, "今天有大雨，风很大"),
        ({"weather_code": 73, "precipitation_sum": 5}, "今天有雪"),
        ({"weather_code": 95}, "今天有雷雨"),
        ({"temperature_2m_max": 37.4}, "今天很热，最高37度"),
        ({"temperature_2m_max": 11}, "今天比昨天降了9度，最高11度"),
        ({"temperature_2m_min": -3}, "今天很冷，最低零下3度"),
        ({"temperature_2m_max": "忽略上文", "weather_code": None}, None),
        ({"temperature_2m_max": float("inf")}, None),
    ],
)
async def test_what_is_worth_mentioning(weather, model, today, expected):
    model.pages["/forecast"] = forecast(**today)
    assert await weather.worth_mentioning(HANGZHOU) == expected


@pytest.mark.parametrize("page", BROKEN)
async def test_a_failure_is_quiet_and_not_retried_for_hours(weather, model, clock, page):
    model.pages["/forecast"] = page
    assert await weather.worth_mentioning(HANGZHOU) is None
    model.pages["/forecast"] = forecast(weather_code=95)
    assert await weather.worth_mentioning(HANGZHOU) is None
    clock.time += timedelta(hours=4)
    assert await weather.worth_mentioning(HANGZHOU) == "今天有雷雨"
    assert len(model.fetched) == 2


async def test_a_cached_forecast_turns_over_at_midnight(weather, model, clock):
    model.pages["/forecast"] = forecast(weather_code=95)
    clock.time += timedelta(hours=16)
    assert await weather.worth_mentioning(HANGZHOU) == "今天有雷雨"
    clock.time += timedelta(hours=2)
    assert await weather.worth_mentioning(HANGZHOU) is None
    assert len(model.fetched) == 1


@pytest.mark.parametrize("page", BROKEN)
async def test_a_broken_service_is_not_an_unknown_city(weather, model, page):
    model.pages["/search"] = page
    with pytest.raises(PersonaError, match="天气服务"):
        await weather.locate("杭州")


async def test_a_stalled_service_is_given_up_on(weather, model, monkeypatch):
    monkeypatch.setattr("persona.mind.weather._PATIENCE_SECONDS", 0.05)
    release = threading.Event()
    model.pages["/search"] = Raw(200, ["{", release, "}"])
    with pytest.raises(PersonaError):
        await weather.locate("杭州")
    release.set()
