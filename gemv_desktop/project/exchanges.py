"""Every request to an LLM with its reply, so that nothing is paid for twice."""

import zlib
from collections.abc import Sequence

from gemv_desktop.llm.chat import Reply, Request
from gemv_desktop.project.codec import digest, to_json
from gemv_desktop.project.file import Project


def save_exchange(project: Project, llm: str, request: Request, reply: Reply) -> None:
    settings = dict(vars(request))
    prompt = {
        name: settings.pop(name) for name in ("messages", "favoured", "said")
    }  # long, and shared by many requests
    conversation = digest(prompt)
    with project.writing() as database:
        database.execute(
            "INSERT OR IGNORE INTO conversations (digest, messages) VALUES (?, ?)",
            [conversation, _compressed(prompt)],
        )
        database.execute(
            "INSERT OR REPLACE INTO exchanges "
            "(digest, llm, request, reply, complete, prompt_tokens, reply_tokens, conversation) "
            "VALUES (?, ?, ?, ?, ?, ?, ?, (SELECT id FROM conversations WHERE digest = ?))",
            [digest(llm, request), llm, _compressed(settings), *vars(reply).values(), conversation],
        )


def find_replies(project: Project, llm: str, requests: Sequence[Request]) -> list[Reply | None]:
    """An empty reply is not reused, so that trying again asks again."""
    query = "SELECT reply, complete, prompt_tokens, reply_tokens FROM exchanges WHERE digest = ? AND reply != ''"
    with project.reading() as database:
        rows = [database.execute(query, [digest(llm, request)]).fetchone() for request in requests]
    return [Reply(row[0], bool(row[1]), row[2], row[3]) if row else None for row in rows]


def _compressed(value: object) -> bytes:
    return zlib.compress(to_json(value).encode())
