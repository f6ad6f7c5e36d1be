"""The OpenAI-compatible back end, against a server on the loopback address."""

import queue
import socket
import threading
import time

import keyring
import pytest
from fake_llm import completion

from gemv_desktop.errors import UserError
from gemv_desktop.llm import server as back_end
from gemv_desktop.llm.chat import Reply, Request, ask
from gemv_desktop.llm.keys import find_key, store_key
from gemv_desktop.llm.server import CONCURRENT_REQUESTS, ServerChat
from gemv_desktop.progress import Cancelled, Progress

KEY = "sk-made-up-0123456789abcdefghijklmnopqrstuvwxyz"
HELLO = Request((("user", "hello"),), 0, 9)


def say(url, texts=("hello",), key=KEY):
    return ask(ServerChat(url, "tiny", key), [Request((("user", text),), 0, 9) for text in texts], Progress())


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr(back_end, "FIRST_PAUSE", 0.001)


def failure(status, message="No", code=None):
    return status, {"error": {"message": f"{message} {KEY}", "code": code}}


def in_turn(server, *results):
    """Then the last, for good."""
    server.respond = lambda _: results[min(len(server.requests), len(results)) - 1]


@pytest.mark.parametrize(
    ("fault", "advice", "tries"),
    [
        (failure(401), "did not accept the key", 1),
        (failure(404), "does not know the model “tiny”", 1),
        (failure(429, code="insufficient_quota"), "no credit", 1),
        (failure(402), "no credit", 1),
        (failure(400, code="context_length_exceeded"), "larger context", 1),
        (failure(400, "request (300 tokens) exceeds the available context size (256 tokens)"), "larger context", 1),
        (failure(400), "failed: .*No", 1),
        (failure(200), "/v1", 1),
        ((200, "<html>"), "/v1", 1),
        ((200, {"choices": [{"message": {"content": [1]}}]}), "/v1", 1),
        (failure(429), "Wait a minute", 7),
        (failure(503), "keeps failing", 5),
    ],
)
def test_a_fault_gets_advice_without_the_key_and_only_a_passing_one_is_retried(server, fault, advice, tries):
    in_turn(server, fault)
    with pytest.raises(UserError, match=advice) as raised:
        say(server.url)
    assert server.url in str(raised.value)
    assert KEY[:12] not in str(raised.value)
    assert len(server.requests) == tries


def test_passing_faults_pass(server):
    in_turn(server, failure(429), failure(500), failure(503), "food")
    assert say(server.url) == [Reply("food", True, 10, 5)]


def test_a_final_fault_sends_nothing_more(server):
    in_turn(server, failure(429, code="insufficient_quota"))
    with pytest.raises(UserError):
        say(server.url, map(str, range(100)))
    assert len(server.requests) <= CONCURRENT_REQUESTS


def test_a_server_that_hangs_is_tried_once_more(server, monkeypatch):
    monkeypatch.setattr(back_end, "TIMEOUT", 0.5)
    released = threading.Event()
    server.respond = lambda _: released.wait(30) and "late"
    with pytest.raises(UserError, match="did not answer in time"):
        say(server.url)
    released.set()
    assert len(server.requests) == 2


def test_cancel_ends_a_wait_and_keeps_the_reply_that_was_paid_for(server):
    progress, released, replies = Progress(), threading.Event(), queue.Queue()
    server.respond = lambda _: progress.cancel() or (released.wait(30) and "late")
    with pytest.raises(Cancelled):
        ServerChat(server.url, "tiny", KEY).answer([HELLO], lambda _, reply: replies.put(reply), progress)
    assert replies.empty()
    released.set()
    assert replies.get(timeout=30).text == "late"


def test_cancel_ends_the_pause_that_a_server_asks_for(server):
    progress, server.pause_milliseconds = Progress(), 60_000
    server.respond = lambda _: threading.Timer(0.3, progress.cancel).start() or failure(429)
    started = time.monotonic()
    with pytest.raises(Cancelled):
        ask(ServerChat(server.url, "tiny", KEY), [HELLO], progress)
    assert time.monotonic() - started < 30 and len(server.requests) == 1


@pytest.mark.parametrize(
    "poor",
    [
        (200, completion(None)),
        (200, completion("Once upon a", "content_filter")),
        failure(400, code="content_filter"),
        "I'm sorry, but I can't assist with that.",
        "I cannot write this story.",
    ],
)
def test_an_empty_or_refused_reply_is_asked_for_again_and_never_taken_for_text(server, poor):
    in_turn(server, poor, "food", poor)
    assert [reply.text for reply in say(server.url) + say(server.url)] == ["food", ""]
    assert len(server.requests) == 4


@pytest.mark.parametrize("text", ["I can't help but smile.", "I'm sorry, I told her. I can't write to you again."])
def test_a_story_may_sound_like_a_refusal(server, text):
    in_turn(server, text)
    assert say(server.url)[0].text == text


def test_a_reply_that_stays_cut_off_ends_with_its_last_whole_sentence(server):
    in_turn(server, (200, completion("He said “Go.” She went to", "length")))
    assert say(server.url) == [Reply("He said “Go.”", False, 20, 10)]


@pytest.mark.parametrize("thought", [None, "<think>Let me"])
def test_only_a_model_that_reasons_is_given_room_to(server, thought):
    in_turn(server, (200, completion(thought, "length")), "<think>hm</think> food\n")
    assert say(server.url)[0].text == "food"
    first, second = (body["max_completion_tokens"] for body in server.requests)
    assert first < 200 and second > 4000


def test_a_long_error_shows_no_part_of_the_key(server):
    server.respond = lambda _: (400, {"error": {"message": f"{KEY} " * 40}})
    with pytest.raises(UserError) as raised:
        say(server.url)
    assert "sk-" not in str(raised.value)


def test_an_unreachable_server():
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        chat = ServerChat(f"http://127.0.0.1:{unheard.getsockname()[1]}/v1", "tiny", None)
        with pytest.raises(UserError, match=r"cannot be reached|did not answer in time"):
            ask(chat, [HELLO], Progress())


def test_requests_run_together_and_keep_their_order(server):
    together = threading.Barrier(CONCURRENT_REQUESTS, timeout=20)
    server.respond = lambda body: (together.wait(), body["messages"][0]["content"])[1]
    texts = [str(number) for number in range(2 * CONCURRENT_REQUESTS)]
    assert [reply.text for reply in say(server.url, texts)] == texts


def test_only_the_given_key_is_sent(server, monkeypatch):
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", "private")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "Authorization: Bearer private\nX-Key: private")
    say(server.url), say(server.url, key=None)
    assert [headers["Authorization"] for headers in server.headers] == [f"Bearer {KEY}", "Bearer none"]
    assert not any("private" in str(headers) for headers in server.headers)


@pytest.mark.parametrize(
    ("url", "base_url", "key"),
    [
        ("https://api.openai.com/v1", "", "openai"),
        ("http://api.openai.com/v1", "", None),
        ("https://api.openai.com.example/v1", "", None),
        ("https://lab.openai.azure.com/openai/v1", "", "azure"),
        ("https://anyone.cloudapp.azure.com/v1", "", None),
        ("http://localhost:11434/v1", "", None),
        ("http://127.0.0.1:4000/v1/", "http://localhost:4000/v1", "openai"),
        ("http://localhost:4001/v1", "http://localhost:4000/v1", None),
        ("https://api.openai.com/v1", "https://llm.example/v1", None),
    ],
)
def test_a_key_is_found_only_for_its_own_server(monkeypatch, url, base_url, key):
    monkeypatch.setenv("OPENAI_API_KEY", "openai")
    monkeypatch.setenv("OPENAI_BASE_URL", base_url)
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", "azure")
    monkeypatch.delenv("AZURE_OPENAI_ENDPOINT", raising=False)
    assert find_key(url) == key  # looks at the name only


def test_a_stored_key_comes_before_the_variable_and_is_for_one_address(monkeypatch):
    stored = {}
    monkeypatch.setattr(keyring, "set_password", lambda _, url, key: stored.update({url: key}))
    monkeypatch.setattr(keyring, "get_password", lambda _, url: stored.get(url))
    monkeypatch.setenv("GEMV_LLM_API_KEY", "any")
    store_key("https://llm.example/v1/", " own\n")
    assert [find_key(f"https://{host}.example/v1") for host in ("llm", "other")] == ["own", "any"]
