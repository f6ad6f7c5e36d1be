import gc
import logging
import threading

import pytest
from window_driver import Driver

from gemv_desktop.ui.widgets import asking
from gemv_desktop.workflow.preferences import Preferences, save_preferences


@pytest.fixture
def answers(monkeypatch):
    """The paths that the user will choose, in order. Every confirmation is given."""
    paths = []
    for name in ("ask_folder", "ask_file", "ask_new_file"):
        monkeypatch.setattr(asking, name, lambda *_: paths.pop(0))
    monkeypatch.setattr(asking, "confirm", lambda *_: True)
    return paths


@pytest.fixture
def held(server):
    """The LLM answers only once this is set."""
    gate = threading.Event()
    server.respond = lambda body: gate.wait(60) and server.answer(body)
    yield gate
    gate.set()


@pytest.fixture
def launch(qapp, own_preferences, answers, llm, caplog):
    """Opens windows. Fails the test on an unexpected exception, or a thread that outlives its window."""
    save_preferences(Preferences(llm.name, llm.url, "light"))
    drivers = []

    def open_one(project=None):
        drivers.append(Driver(project))
        return drivers[-1]

    gc.disable()  # a collection in a worker would destroy Qt objects there
    yield open_one
    for driver in drivers:
        driver.close()
    drivers.clear()
    gc.collect()
    gc.enable()
    errors = [own for own in caplog.get_records("call") + caplog.records if own.levelno >= logging.ERROR]
    assert not errors, logging.Formatter().format(errors[0])
