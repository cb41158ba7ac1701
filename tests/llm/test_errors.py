import json
import socket
import traceback

import pytest

from persona.llm.errors import Fault, read_retry_after
from tests.support.calls import KEY, failure_of
from tests.support.clock import NOON
from tests.support.model_server import Raw, failure, sse, stream

BY_BODY = [
    (400, {"message": "Content Exists Risk"}, Fault.FILTERED),
    (400, {"code": "data_inspection_failed"}, Fault.FILTERED),
    (400, {"code": "1301"}, Fault.FILTERED),
    (400, {"code": "InputTextRiskDetection"}, Fault.FILTERED),
    (400, {"type": "content_filter"}, Fault.FILTERED),
    (403, {"code": 403, "message": "Your input was flagged"}, Fault.FILTERED),
    (402, {"message": "Insufficient Balance"}, Fault.NO_BALANCE),
    (429, {"code": "1113"}, Fault.NO_BALANCE),
    (429, {"message": "余额不足"}, Fault.NO_BALANCE),
    (403, {"code": "AccountOverdueError"}, Fault.NO_BALANCE),
    (429, {"type": "exceeded_current_quota_error"}, Fault.NO_BALANCE),
    (429, {"code": "insufficient_quota"}, Fault.NO_BALANCE),
    (400, {"code": "Arrearage"}, Fault.NO_BALANCE),
    (400, {"message": "This model's maximum context length is 8192"}, Fault.OVERFLOW),
    (400, {"code": "context_length_exceeded"}, Fault.OVERFLOW),
    (400, {"message": "Your input exceeds the context window"}, Fault.OVERFLOW),
    (400, {"message": "prompt is too long: 9 tokens > 8"}, Fault.OVERFLOW),
    (400, {"message": "Range of input length should be [1, 8]"}, Fault.OVERFLOW),
    (400, {"message": "Your request exceeded model token limit"}, Fault.OVERFLOW),
    (400, {"message": "request exceeds the available context size"}, Fault.OVERFLOW),
    (400, {"message": "The input token count (9) exceeds 8"}, Fault.OVERFLOW),
    (400, {"code": 1261}, Fault.OVERFLOW),
    (400, {"message": "API key not valid"}, Fault.BAD_KEY),
    (400, {"message": "Model Not Exist"}, Fault.NOT_FOUND),
    (429, {"code": "429"}, Fault.RATE_LIMITED),
    (502, "upstream broke", Fault.UNAVAILABLE),
]


@pytest.mark.parametrize(("status", "error", "fault"), BY_BODY)
async def test_the_body_decides_wherever_it_comes(model, status, error, fault):
    for reply in (
        Raw(status, json.dumps({"error": error})),
        Raw(status, json.dumps([{"error": error}])),
        Raw(200, json.dumps([{"error": error}], indent=2)),
        Raw(200, [*stream("早", finish=None).body, sse({"error": error})]),
    ):
        assert (await failure_of(model, reply)).fault is fault


@pytest.mark.parametrize(
    ("status", "fault"),
    [
        (301, Fault.NOT_FOUND),
        (400, Fault.REJECTED),
        (401, Fault.BAD_KEY),
        (402, Fault.NO_BALANCE),
        (403, Fault.BAD_KEY),
        (404, Fault.NOT_FOUND),
        (408, Fault.UNAVAILABLE),
        (413, Fault.OVERFLOW),
        (429, Fault.RATE_LIMITED),
        (502, Fault.UNAVAILABLE),
        (529, Fault.UNAVAILABLE),
    ],
)
async def test_a_web_page_is_judged_by_its_status(model, status, fault):
    page = '<html><meta http-equiv="Content-Security-Policy">' + "x" * 50_000
    error = await failure_of(model, Raw(status, page, {"Location": model.url}))
    assert (error.fault, error.status, len(model.requests)) == (fault, status, 1)
    assert len(error.detail) <= 400


async def test_an_error_with_no_wrapper(model):
    error = await failure_of(model, Raw(200, '{"code": 401, "msg": "令牌过期"}'))
    assert error.fault is Fault.BAD_KEY
    assert "令牌过期" in error.detail


@pytest.mark.parametrize(
    ("reason", "fault"),
    [
        ("content_filter", Fault.FILTERED),
        ("sensitive", Fault.FILTERED),
        ("error", Fault.UNAVAILABLE),
        ("network_error", Fault.UNAVAILABLE),
        ("insufficient_system_resource", Fault.UNAVAILABLE),
    ],
)
async def test_finish_reasons_that_are_failures(model, reason, fault):
    assert (await failure_of(model, stream("早", finish=reason))).fault is fault


async def test_a_port_with_nobody_listening_is_unreachable(model):
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        error = await failure_of(model, "", base_url=f"http://127.0.0.1:{held.getsockname()[1]}")
    assert error.fault is Fault.UNREACHABLE
    assert error.__suppress_context__


@pytest.mark.parametrize(
    "reply",
    [
        failure(401, f"原话 {KEY}"),
        failure(429, f"原话 {'x' * 365}{KEY}"),
        Raw(401, json.dumps({"error": f"原话 {KEY}"}).replace("/", "\\/")),
        Raw(502, f"<html>原话 {KEY}</html>"),
        Raw(200, f"<html>原话{' ' * 1975}{KEY}</html>"),
        Raw(200, sse({"error": f"原话 {KEY}"})),
        Raw(200, sse({"choices": f"原话 {KEY}"})),
    ],
)
async def test_the_providers_words_are_only_in_the_detail_and_the_key_is_nowhere(model, log, reply):
    error = await failure_of(model, reply)
    assert "原话" in error.detail
    assert "原话" not in str(error)
    assert KEY[:7] not in "".join([error.detail, *traceback.format_exception(error), *log])


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"retry-after": "7"}, 7),
        ({"retry-after": "1.5"}, 1.5),
        ({"retry-after": "7", "retry-after-ms": "250"}, 0.25),
        ({"retry-after": "Tue, 10 Mar 2026 04:00:09 GMT"}, 9),
        ({"retry-after": "Tue, 10 Mar 2026 03:00:00 -0000"}, 0),
        ({"retry-after": "Tue, 10 Mar 99999999999999999999 04:00:09 GMT"}, None),
        ({"retry-after": "-1"}, None),
        ({"retry-after": "soon"}, None),
        ({}, None),
    ],
)
def test_retry_after(headers, seconds):
    assert read_retry_after(headers, NOON) == seconds


@pytest.mark.parametrize("fault", Fault)
def test_every_fault_has_a_cause_and_a_fix(fault):
    assert fault.cause
    assert fault.fix
