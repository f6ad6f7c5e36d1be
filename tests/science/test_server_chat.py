"""The OpenAI-compatible back end, against a server on the loopback address."""

import socket
import threading

import pytest
from fake_llm import completion

from gemv_desktop.errors import UserError
from gemv_desktop.llm.chat import Reply, Request, ask
from gemv_desktop.llm.keys import find_key
from gemv_desktop.llm.server import CONCURRENT_REQUESTS, ServerChat
from gemv_desktop.progress import Progress

KEY = "sk-made-up-0123456789abcdefghijklmnopqrstuvwxyz"


def say(url, texts=("hello",), key=KEY):
    return ask(ServerChat(url, "tiny", key), [Request((("user", text),), 0, 9) for text in texts], Progress())


@pytest.mark.parametrize(
    ("status", "code", "advice"),
    [
        (401, None, "did not accept the key"),
        (404, None, "does not know the model “tiny”"),
        (429, "insufficient_quota", "no credit"),
        (429, None, "Wait a minute"),
        (400, None, "failed"),
        (200, None, "/v1"),
    ],
)
def test_a_fault_gets_advice_without_the_key(server, status, code, advice):
    server.respond = lambda _: (status, {"error": {"message": f"Bad key {KEY}", "code": code}})
    with pytest.raises(UserError, match=advice) as raised:
        say(server.url)
    assert server.url in str(raised.value)
    assert KEY[:12] not in str(raised.value)


def test_a_long_error_shows_no_part_of_the_key(server):
    server.respond = lambda _: (400, {"error": {"message": f"{KEY} " * 40}})
    with pytest.raises(UserError) as raised:
        say(server.url)
    assert "sk-" not in str(raised.value)


def test_an_unreachable_server():
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        chat = ServerChat(f"http://127.0.0.1:{unheard.getsockname()[1]}/v1", "tiny", None)
        chat._client.max_retries = 0
        with pytest.raises(UserError, match=r"cannot be reached|did not answer in time"):
            ask(chat, [Request((("user", "hello"),), 0, 9)], Progress())


@pytest.mark.parametrize(
    ("content", "reason", "reply"),
    [(None, "length", Reply("", False, 10, 5)), ("<think>hm</think> food\n", "stop", Reply("food", True, 10, 5))],
)
def test_empty_and_reasoned_replies(server, content, reason, reply):
    server.respond = lambda _: (200, completion(content, reason))
    assert say(server.url) == [reply]


def test_requests_run_together_and_keep_their_order(server):
    together = threading.Barrier(CONCURRENT_REQUESTS, timeout=20)
    server.respond = lambda body: (together.wait(), body["messages"][0]["content"])[1]
    texts = [str(number) for number in range(2 * CONCURRENT_REQUESTS)]
    assert [reply.text for reply in say(server.url, texts)] == texts


def test_only_the_given_key_is_sent(server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "another")
    say(server.url), say(server.url, key=None)
    assert [headers["Authorization"] for headers in server.headers] == [f"Bearer {KEY}", "Bearer none"]


@pytest.mark.parametrize(
    ("host", "key"),
    [
        ("api.openai.com", "openai"),
        ("lab.openai.azure.com", "azure"),
        ("llm.example", None),
        ("api.openai.com.example", None),
    ],
)
def test_a_key_is_found_only_for_its_own_server(monkeypatch, host, key):
    monkeypatch.setenv("OPENAI_API_KEY", "openai")
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", "azure")
    assert find_key(f"https://{host}/v1") == key  # looks at the name only
