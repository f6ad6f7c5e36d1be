"""What the steps send to an LLM server, and what they keep when it misbehaves."""

import json
import re
import zlib

from command_line import attempt, gemv, table, using

from gemv_desktop.project.stories import load_stories

KEY = "sk-made-up-0123456789abcdef"


def test_spent_quota_keeps_finished_paragraphs_and_nothing_is_paid_for_twice(written, llm, server):
    command = ("stories", written.path, "--count", 1, "--plain", *using(llm))
    spent = (429, {"error": {"message": "No", "code": "insufficient_quota"}})
    server.respond = lambda body: spent if len(server.requests) == 4 else server.answer(body)
    status, _, said = attempt(*command)
    kept = [text for text in load_stories(written)[-1].texts if text]
    assert status == 1 and "no credit" in said and len(kept) == 3 and len(server.requests) == 4
    gemv(*command)
    story = load_stories(written)[-1]
    assert story.is_written and story.texts[:3] == kept
    assert len(server.requests) == len(story.texts) + 1


def test_a_refusal_never_becomes_a_paragraph_and_is_asked_for_again_later(written, llm, server):
    command = ("stories", written.path, "--count", 1, "--plain", *using(llm))
    server.respond = lambda _: "I'm sorry, but I can't help with that."
    assert attempt(*command)[0] == 1 and len(load_stories(written)) == 2
    server.respond = lambda body: f"Sure! Here it is:\n\n{server.answer(body)}\n\nLet me know if you want more."
    gemv(*command)
    assert not re.search("Sure|sorry|Let me", " ".join(load_stories(written)[-1].texts))


def test_no_brain_data_goes_out_and_no_key_comes_in(fitted, dataset, llm, server, tmp_path, monkeypatch):
    monkeypatch.setenv("GEMV_LLM_API_KEY", KEY)
    fitted.save_setting("llm_url", "http://llm.example/v1")  # a project has no say in where text goes
    gemv("explain", fitted.path, "--voxel", 237, "--voxel", 398, "--accept", *using(llm))
    gemv("stories", fitted.path, "--count", 1, "--seconds", 10, "--effort", "quick", *using(llm))

    assert {name for body in server.requests for name in body} == {"model", "messages", "max_completion_tokens"}
    sent = json.dumps([body["messages"] for body in server.requests], ensure_ascii=False)
    assert not re.search(r"\d\.\d|237|398|voxel|virtual", sent) and str(dataset) not in sent
    assert {headers["Authorization"] for headers in server.headers} == {f"Bearer {KEY}"}

    server.respond = lambda body: f"{server.answer(body)} Your key is {KEY}."
    gemv("stories", fitted.path, "--count", 1, "--plain", "--seconds", 10, *using(llm))
    assert "Your key is" in table(fitted, "paragraphs")[-1]["text"]
    gemv("report", fitted.path, tmp_path / "report.html")
    with fitted.reading() as database:
        packed = database.execute("SELECT messages FROM conversations UNION SELECT request FROM exchanges").fetchall()
    kept = [path.read_bytes() for path in tmp_path.rglob("*") if path.is_file() and path.suffix != ".npy"]
    kept += [zlib.decompress(blob) for (blob,) in packed]
    assert not any(secret.encode() in own for own in kept for secret in (KEY, llm.url))
