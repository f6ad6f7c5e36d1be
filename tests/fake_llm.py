"""An OpenAI-compatible server on the loopback address that answers from the demo's word lists."""

import json
import random
import re
import threading
from collections import Counter
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from gemv_desktop.demo.brain import demo_selectivities

TOPICS = {own.name: sorted(own.words) for own in demo_selectivities()}
FILLER = re.findall(r"\w+", "then she he they we it was had went came felt thought about over near with again soon")


class FakeLlm:
    """Set `respond` to a function from a request's body to (status, body) or to a reply's text, to script faults."""

    def __init__(self, varied=True):
        """Unless `varied`, a prompt gets the same reply however often it is sent."""
        self.requests, self.headers, self.respond = [], [], self.answer
        self._asked, self._lock, self._varied = Counter(), threading.Lock(), varied
        self.pause_milliseconds = 1  # what a fault asks the client to wait
        fake = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                fake.requests.append(body)
                fake.headers.append(self.headers)
                result = fake.respond(body)
                status, payload = result if isinstance(result, tuple) else (200, completion(result))
                content = json.dumps(payload).encode()
                self.send_response(status)
                self.send_header("Content-Type", "application/json")
                self.send_header("Content-Length", str(len(content)))
                self.send_header("retry-after-ms", str(fake.pause_milliseconds))
                with suppress(ConnectionError):  # the client has stopped waiting
                    self.end_headers()
                    self.wfile.write(content)

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"
        self._thread = threading.Thread(target=self._server.serve_forever, kwargs={"poll_interval": 0.02})
        self._thread.start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()
        self._thread.join()

    def answer(self, body):
        with self._lock:  # the nth reply to a prompt is always the same, however the threads run
            self._asked[key := json.dumps(body["messages"])] += self._varied
            draw = random.Random(f"{self._asked[key]} {key}")
        prompts = [message["content"] for message in body["messages"] if message["role"] == "user"]
        words = re.findall(r"[a-z']+", prompts[-1].lower())
        if prompts[-1].startswith(("Words:", "Phrases:", "These phrases")):
            return max(TOPICS, key=lambda topic: sum(word in TOPICS[topic] for word in words))
        if prompts[-1].startswith("Give ten"):
            return ", ".join(draw.sample(TOPICS.get(words[-1], FILLER), 10))
        asked = next((prompt for prompt in reversed(prompts) if prompt.startswith("Write")), "")
        about = re.search(r"make it about ([^,]*),", asked)
        topical = [word for topic in TOPICS if about and topic in about[1] for word in TOPICS[topic]]
        length = int(found[1]) if (found := re.search(r"about (\d+) words", asked)) else 8
        text = [draw.choice(topical if topical and n % 3 == 0 else FILLER) for n in range(length)]
        return " ".join(" ".join(text[start : start + 9]).capitalize() + "." for start in range(0, length, 9))


def completion(text, finish_reason="stop"):
    return {
        "id": "fake",
        "object": "chat.completion",
        "created": 0,
        "model": "fake",
        "choices": [{"index": 0, "finish_reason": finish_reason, "message": {"role": "assistant", "content": text}}],
        "usage": {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 15},
    }
