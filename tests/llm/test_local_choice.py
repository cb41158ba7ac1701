import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

pytest.importorskip("xllamacpp")

from huggingface_hub import constants

from persona.core.errors import PersonaError
from persona.llm.local import hub as hub_client
from persona.llm.local.choice import DEFAULT_MODEL, TINY_MODEL, obtain_model
from tests.llm.test_local_support import logging_to, write_llama

COMMIT = "c" * 40


class HubHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        self.server.awake.wait()
        path = self.path.partition("?")[0].removeprefix("/api/models")
        repository, _, name = path[1:].partition("/resolve/main/")
        files = self.server.repositories.get(repository)
        if files is None:
            self.answer(404, b"", {"X-Error-Code": "RepoNotFound"})
        elif isinstance(files, bytes):
            self.answer(200, files, {})
        elif not name:
            siblings = [{"rfilename": n, "size": len(data or b"")} for n, data in files.items()]
            self.answer(200, json.dumps({"id": repository, "siblings": siblings}).encode(), {})
        elif files[name] is None:
            self.answer(403, b"", {})
        else:
            etag = hashlib.sha256(files[name]).hexdigest()
            self.answer(200, files[name], {"ETag": etag, "X-Repo-Commit": COMMIT})

    do_HEAD = do_GET

    def answer(self, status, body, headers):
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(body)}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def hub(monkeypatch):
    """A stand-in hub. A file whose content is None is listed but refused."""
    with ThreadingHTTPServer(("127.0.0.1", 0), HubHandler) as server:
        server.repositories, server.requests, server.awake = {}, [], threading.Event()
        server.awake.set()
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}/")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.awake.set()
        server.shutdown()


@pytest.fixture
def models(tmp_path):
    return tmp_path / "models"


def llama_files(tmp_path, **config):
    return {
        path.name: path.read_bytes() for path in write_llama(tmp_path / "a", **config).iterdir()
    }


def test_the_default_is_downloaded_once_and_then_needs_no_network(hub, models):
    hub.repositories[DEFAULT_MODEL.id] = {
        "Qwen3-1.7B-Q8_0.gguf": b"large",
        "Qwen3-1.7B-Q4_K_M.gguf": b"usual",
    }
    assert obtain_model(None, models).read_bytes() == b"usual"
    hub.requests.clear()
    assert obtain_model(None, models).read_bytes() == b"usual"
    assert hub.requests == []


def test_the_tiny_model_stands_in_with_a_warning_until_the_default_arrives(hub, models, tmp_path):
    hub.repositories[TINY_MODEL.id] = llama_files(tmp_path)
    for _ in range(2):
        warnings = []
        with logging_to(warnings.append, "WARNING"):
            assert obtain_model(None, models).name == "SmolLM2-135M-Instruct.gguf"
        assert "默认模型没能下载" in warnings[0]
        assert "只能证明" in warnings[1]
        hub.repositories.clear()
    assert list(models.rglob("*.safetensors")) == []

    hub.repositories[DEFAULT_MODEL.id] = {"Qwen3-1.7B-Q4_K_M.gguf": b"usual"}
    assert obtain_model(None, models).read_bytes() == b"usual"


def test_a_named_model_is_never_swapped(hub, models, tmp_path):
    hub.repositories[TINY_MODEL.id] = llama_files(tmp_path)
    with pytest.raises(PersonaError, match="检查拼写"):
        obtain_model(str(DEFAULT_MODEL), models)
    assert not models.exists()


def test_a_silent_hub_is_given_up_on(hub, models, monkeypatch):
    monkeypatch.setattr(hub_client, "LISTING_DEADLINE_SECONDS", 0.05)
    hub.awake.clear()
    with pytest.raises(PersonaError, match=r"没有回应.*HF_ENDPOINT.*文件夹"):
        obtain_model(None, models)


@pytest.mark.parametrize("page", [b"<html>Sign in</html>", b"[]", b'{"siblings": [{}]}'])
def test_a_mirror_that_is_no_hub_is_explained(hub, models, page):
    hub.repositories["owner/model"] = page
    with pytest.raises(PersonaError, match="HF_ENDPOINT"):
        obtain_model("owner/model", models)


def test_a_quantisation_is_picked_by_name_and_an_unknown_one_lists_the_others(hub, models):
    hub.repositories["owner/model"] = {"m-Q4_K_M.gguf": b"four", "m-Q8_0.gguf": b"eight"}
    assert obtain_model("owner/model", models).read_bytes() == b"four"
    assert obtain_model("owner/model:q8_0", models).read_bytes() == b"eight"
    with pytest.raises(PersonaError, match=r"m-Q4_K_M\.gguf、m-Q8_0\.gguf"):
        obtain_model("owner/model:Q2_K", models)


def test_a_split_model_counts_only_when_every_part_is_there(hub, models):
    first, second = "Q8_0/m-00001-of-00002.gguf", "Q8_0/m-00002-of-00002.gguf"
    hub.repositories["owner/model"] = {first: b"1", second: None}
    with pytest.raises(PersonaError, match="下载不了"):
        obtain_model("owner/model", models)
    hub.repositories["owner/model"] = {first: None, second: b"2"}
    assert obtain_model("owner/model", models) == models / "owner--model" / first
    assert (models / "owner--model" / second).read_bytes() == b"2"


def test_an_unsupported_model_is_refused_before_its_weights_are_downloaded(hub, models, tmp_path):
    hub.repositories["owner/model"] = llama_files(tmp_path, model_type="qwen3")
    with pytest.raises(PersonaError, match="qwen3"):
        obtain_model("owner/model", models)
    assert not any("safetensors" in path for path in hub.requests)


def test_a_repository_without_a_model(hub, models):
    hub.repositories["owner/model"] = {"README.md": b"hello"}
    with pytest.raises(PersonaError, match="没有 GGUF"):
        obtain_model("owner/model", models)


@pytest.mark.parametrize("choice", ["missing", "models/a.gguf", "./missing", "a/b/c", "~nobody-/a"])
def test_a_missing_path_is_not_looked_for_on_the_hub(hub, models, choice):
    with pytest.raises(PersonaError, match=r"找不到|读不了"):
        obtain_model(choice, models)
    assert hub.requests == []


def test_a_folder_needs_exactly_one_model(models, tmp_path):
    with pytest.raises(PersonaError, match=r"没有 \.gguf"):
        obtain_model(str(tmp_path), models)
    for name in ("a.gguf", "._a.gguf", "mmproj-F16.gguf"):
        (tmp_path / name).touch()
    assert obtain_model(str(tmp_path), models) == tmp_path / "a.gguf"
    (tmp_path / "b.gguf").touch()
    with pytest.raises(PersonaError, match="好几个模型"):
        obtain_model(str(tmp_path), models)
