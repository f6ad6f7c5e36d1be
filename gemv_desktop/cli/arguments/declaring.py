"""Declaring a command and its usual options."""

from argparse import ArgumentParser
from pathlib import Path
from typing import Literal


class Commands:
    def __init__(self, parser: ArgumentParser) -> None:
        self._commands = parser.add_subparsers(dest="command", metavar="COMMAND", prog="gemv")
        self.parsers = self._commands.choices

    def add(
        self,
        name: str,
        function: str,
        summary: str,
        *,
        project: Literal["required", "optional", "none"] = "required",
        subjects: bool = True,
        llm: bool = False,
    ) -> ArgumentParser:
        """`function` is MODULE:NAME within `cli`, and is imported only when the command runs."""
        own = self._commands.add_parser(name, help=summary, description=summary)
        own.set_defaults(function=function)
        if project != "none":
            own.add_argument("project", type=Path, metavar="PROJECT", nargs="?" if project == "optional" else None)
        if subjects:
            repeated(own, "--subject", "ID", "only this subject (default: all)")
        if llm:
            own.add_argument("--llm", metavar="NAME", help="a Hugging Face chat model, or the model on the server")
            own.add_argument("--llm-url", metavar="URL", help="an OpenAI-compatible server")
        return own


def repeated(parser: ArgumentParser, flag: str, metavar: str, summary: str, kind: type = str) -> None:
    parser.add_argument(
        flag, action="append", default=[], type=kind, metavar=metavar, help=f"{summary}; may be repeated"
    )
