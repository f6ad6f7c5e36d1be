"""Downloads, from a hub on the loopback address."""

import hashlib
import json
import shutil
import socket
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from huggingface_hub import constants

from gemv_desktop.encoding.spec import ModelSpec
from gemv_desktop.errors import UserError
from gemv_desktop.progress import Cancelled, Progress, in_background
from gemv_desktop.workflow import downloads, models

MODEL = "lab/tiny"
PIECE = 100_000


class HubRequest(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.answer()

    def do_GET(self):
        body = self.answer()
        self.server.sent.append(self.path.rpartition("/")[2])
        with suppress(ConnectionError):
            for start in range(0, len(body), PIECE):
                self.wfile.write(body[start : start + PIECE])
                time.sleep(self.server.pause if len(body) > PIECE else 0)

    def answer(self):
        files = self.server.files
        listing = [{"type": "file", "path": name, "size": len(body), "oid": "0"} for name, body in files.items()]
        body = json.dumps(listing).encode() if "/tree/" in self.path else files[self.path.split("/", 5)[5]]
        self.send_response(200 if MODEL in self.path else 404)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("ETag", hashlib.sha256(body).hexdigest())
        self.send_header("X-Repo-Commit", "a" * 40)
        self.end_headers()
        return body

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path, monkeypatch):
    server = ThreadingHTTPServer(("127.0.0.1", 0), HubRequest)
    server.files = {"config.json": b"{}", "tokenizer.json": b"[]", "model.safetensors": bytes(30 * PIECE)}
    server.sent, server.pause = [], 0
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    address = f"http://127.0.0.1:{server.server_port}"
    template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, address)
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
    monkeypatch.setattr(constants, "ENDPOINT", address)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(constants, "DOWNLOAD_CHUNK_SIZE", PIECE)
    yield server
    server.shutdown()
    server.server_close()


def stored():
    return {path.name for path in downloads.models_folder().glob("*/snapshots/*/*")}


def begin_slowly(hub):
    hub.pause, progress = 0.04, Progress()
    future = in_background(lambda: downloads.fetch_model(MODEL, progress))
    while not (future.done() or (progress.status().fraction or 0) > 0.05):
        time.sleep(0.01)
    assert progress.status().label == "Downloading tiny (3 MB)" and progress.status().fraction < 1
    progress.cancel()
    assert isinstance(future.exception(10), Cancelled)


def test_only_the_needed_files_are_downloaded_and_only_once(hub):
    hub.files |= dict.fromkeys(["pytorch_model.bin", "modeling_tiny.py", "tf_model.h5", "training_args.bin"], b"x")
    downloads.fetch_model(MODEL, Progress())
    assert stored() == {"config.json", "tokenizer.json", "model.safetensors"}
    hub.sent.clear()
    downloads.fetch_model(MODEL, Progress())
    assert downloads.fetch_files(MODEL, ["config.json"], "it", Progress())[0].read_bytes() == b"{}"
    assert not hub.sent


def test_a_model_in_shards_is_whole_only_with_all_of_them(hub):
    index = json.dumps({"weight_map": {"a": "one.bin", "b": "two.bin"}}).encode()
    hub.files = {"config.json": b"{}", "pytorch_model.bin.index.json": index, "one.bin": b"1", "two.bin": b"2"}
    downloads.fetch_files(MODEL, list(hub.files)[:3], "a part", Progress())
    assert not downloads.is_downloaded(MODEL)
    downloads.fetch_model(MODEL, Progress())
    assert downloads.is_downloaded(MODEL) and stored() == set(hub.files) and hub.sent.count("one.bin") == 1


def test_cancel_stops_the_transfer_and_leaves_no_part_behind(hub, monkeypatch):
    monkeypatch.setattr(downloads, "_UNWANTED_SECONDS", 0.4)
    begin_slowly(hub)
    assert isinstance(downloads._transfers[MODEL, *hub.files].future.exception(10), Cancelled)
    assert not downloads.is_downloaded(MODEL) and not list(downloads.models_folder().rglob("*.incomplete"))
    hub.pause = 0
    downloads.fetch_model(MODEL, Progress())
    assert downloads.is_downloaded(MODEL)


def test_asking_again_at_once_joins_the_transfer(hub):
    begin_slowly(hub)
    downloads.fetch_model(MODEL, Progress())
    assert downloads.is_downloaded(MODEL) and hub.sent.count("model.safetensors") == 1


def test_what_cannot_be_downloaded_is_refused_by_name(hub, monkeypatch):
    for name in ("lab/absent", "/no/such/folder"):
        with pytest.raises(UserError, match=f"Cannot load the language model “{name}”"):
            downloads.fetch_model(name, Progress())
    monkeypatch.setattr(shutil, "disk_usage", lambda _: shutil._ntuple_diskusage(0, 0, 1_000_000))
    with pytest.raises(UserError, match=r"takes 3 MB.*has 1 MB free"):
        downloads.fetch_model(MODEL, Progress())
    assert not stored()


def test_downloaded_models_load_without_touching_the_network(small_models, monkeypatch):
    for name in (small_models[0].name, models.RELEVANCE_MODEL):
        downloads.fetch_model(name, Progress())
    attempts = []

    def refuse(*arguments, **_):
        attempts.append(arguments)
        raise OSError("offline")

    monkeypatch.setattr(models, "_loaded", {})
    for owner, name in ((socket, "getaddrinfo"), (socket.socket, "connect"), (socket.socket, "send")):
        monkeypatch.setattr(owner, name, refuse)
    assert models.feature_model(small_models[0], Progress()).width == 768
    assert len(models.embedder(Progress())(["offline"])) == 1
    assert not attempts


def test_a_model_that_only_a_project_names_is_not_downloaded(hub):
    with pytest.raises(UserError, match="not on this computer"):
        models.stamped_model(ModelSpec(MODEL, 1), "stamp", Progress())
    assert not hub.sent
