"""Using gemv as a script would, in this process."""

import csv
import io
import re
import sqlite3
from contextlib import closing, redirect_stderr, redirect_stdout

import numpy as np

from gemv_desktop import cli


def attempt(*arguments):
    """The exit status, standard output and standard error."""
    with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as err:
        status = cli.run([str(argument) for argument in arguments])
    assert "Something unexpected" not in err.getvalue(), err.getvalue()
    return status, out.getvalue(), err.getvalue()


def gemv(*arguments):
    status, out, err = attempt(*arguments)
    assert status == 0, err
    return out


def refusal(command, path, *arguments):
    """The message of a command that must fail and leave the project as it was."""
    before = content(path)
    status, out, err = attempt(command, path, *arguments)
    assert (status, out) == (1, "")
    assert err.count("gemv: ") == 1 and "Traceback" not in err
    assert content(path) == before
    return err[err.index("gemv: ") :]


def content(path):
    if not path.exists():
        return None
    with closing(sqlite3.connect(path)) as connection:
        return list(connection.iterdump())


def table(project, name):
    return list(csv.DictReader(io.StringIO(gemv("table", project.path, name))))


def using(llm):
    return "--llm", llm.name, "--llm-url", llm.url


def answer_about(server, body, topic):
    """What the fake LLM would write if this topic had been asked for."""
    prompt = re.sub(r"make it about [^,]*", f"make it about {topic}", body["messages"][-1]["content"])
    return server.answer({"messages": [{"role": "user", "content": prompt}]})


def voxels_for(brain, index):
    return np.flatnonzero(brain.truth == index)


def repeated(flag, values):
    return [item for value in values for item in (flag, value)]
