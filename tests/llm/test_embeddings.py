import json
import threading

import pytest

from persona.llm.embeddings import Embedder
from persona.llm.errors import Fault, ModelError
from tests.support.model_server import Raw, failure

KEY = "sk-embedding-secret"


@pytest.fixture
async def embedder(model):
    embedder = Embedder(model.url + "/", KEY, "bge")
    yield embedder
    await embedder.close()


def backwards(request):
    rows = [{"index": i, "embedding": [len(t), 4]} for i, t in enumerate(request.body["input"])]
    return Raw(200, json.dumps({"data": rows[::-1]}))


async def test_vectors_come_in_order_normalised_and_in_small_batches(model, embedder):
    model.otherwise = backwards
    vectors = await embedder.embed(["三个字", *[""] * 11])
    assert (len(vectors), list(vectors[0])) == (12, pytest.approx([0.6, 0.8]))
    assert [len(request.body["input"]) for request in model.requests] == [10, 2]
    assert all(model.requests[1].body["input"])
    assert model.requests[0].path == "/v1/embeddings"
    assert model.requests[0].headers["authorization"] == f"Bearer {KEY}"


@pytest.mark.parametrize(
    ("reply", "fault"),
    [
        (failure(401, f"wrong key {KEY}"), Fault.BAD_KEY),
        (failure(200, "余额不足"), Fault.NO_BALANCE),
        (Raw(200, "<html>"), Fault.GARBLED),
        (Raw(200, '{"data": []}'), Fault.GARBLED),
        (Raw(200, '{"data": [{"embedding": [0, 0]}]}'), Fault.GARBLED),
        (Raw(200, '{"data": [{"embedding": [NaN, 1]}]}'), Fault.GARBLED),
        (Raw(200, '{"data": [{"embedding": "AAAA"}]}'), Fault.GARBLED),
    ],
)
async def test_a_failure_is_a_model_error_without_the_key(model, embedder, reply, fault):
    model.say(reply)
    with pytest.raises(ModelError) as caught:
        await embedder.embed(["猫"])
    assert caught.value.fault is fault
    assert KEY not in f"{caught.value} {caught.value.detail}"


async def test_a_silent_endpoint_times_out(model):
    released = threading.Event()
    model.say(Raw(200, [released]))
    embedder = Embedder(model.url, "", "bge", seconds=0.05)
    with pytest.raises(ModelError) as caught:
        await embedder.embed(["猫"])
    released.set()
    await embedder.close()
    assert caught.value.fault is Fault.TIMEOUT
