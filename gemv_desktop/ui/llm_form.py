"""Choosing the LLM."""

from dataclasses import replace
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLineEdit, QWidget

from gemv_desktop.errors import UserError
from gemv_desktop.llm.chat import DEFAULT_LOCAL_MODEL
from gemv_desktop.llm.keys import KEY_VARIABLE, store_key
from gemv_desktop.ui.jobs import Job
from gemv_desktop.ui.session import Session
from gemv_desktop.ui.widgets.asking import Form
from gemv_desktop.ui.widgets.basic import Item, button, choice, column, field, label, panel, row
from gemv_desktop.workflow.doctor import check_llm
from gemv_desktop.workflow.preferences import LlmChoice, Preferences

_TEST = "llm test"


class LlmForm(Form):
    def __init__(self, parent: QWidget, session: Session, title: str = "LLM settings", *above: Item) -> None:
        super().__init__(parent, title)
        self._session, saved = session, session.preferences
        self.place = choice({False: "On this computer (needs no key)", True: "An OpenAI-compatible server"})
        self.model = QLineEdit(saved.llm_name)
        self.url = QLineEdit(saved.llm_url, placeholderText="https://api.openai.com/v1 or http://localhost:11434/v1")
        self.key = QLineEdit(echoMode=QLineEdit.EchoMode.Password, placeholderText="Leave empty to keep the stored key")
        note = (
            f"The key goes into this computer's keyring, never into a project; {KEY_VARIABLE} works too. "
            "The server is sent phrases from the transcripts and story text, and no brain data."
        )
        self._server = panel(
            column(field("Address", self.url), field("Key", self.key), label(note, "muted", True), gap=12)
        )
        self.outcome = label(role="muted", wrap=True)
        test = button("Test", self._test, hint="Send the LLM one short request")
        outcome = row(test, self.outcome, gap=12)
        outcome.setStretch(1, 1)
        self.lay_out(
            "Save",
            *above,
            field("Where it runs", self.place),
            field("Model", self.model),
            self._server,
            outcome,
        )
        self.place.setCurrentIndex(bool(saved.llm_url))
        self._server.setEnabled(bool(saved.llm_url))
        self.place.currentIndexChanged.connect(self._switch)
        self.finished.connect(lambda _: session.views.cancel(_TEST))

    def entered_preferences(self) -> Preferences:
        llm = self._entered()
        return replace(self._session.preferences, llm_name=llm.name, llm_url=llm.url)

    def submit(self) -> None:
        self._session.set_preferences(self.entered_preferences())

    def _switch(self, is_server: int) -> None:
        self._server.setEnabled(bool(is_server))
        self.model.setText("" if is_server else DEFAULT_LOCAL_MODEL)

    def _entered(self) -> LlmChoice:
        url = self.url.text().strip() if self.place.currentData() else ""
        if self.place.currentData() and not url:
            raise UserError("Give the server's address, such as http://localhost:11434/v1.")
        llm = LlmChoice(self.model.text().strip(), url)
        if url and self.key.text().strip():
            store_key(url, self.key.text())
        return llm

    def _test(self) -> None:
        try:
            llm = self._entered()
        except UserError as error:
            self._fail(error)
            return
        self.problem.say("")
        self.outcome.setText("Testing…")
        self._session.views.submit(Job(partial(check_llm, llm), self.outcome.setText, self._fail, _TEST, self))

    def _fail(self, error: UserError) -> None:
        self.outcome.clear()
        self.problem.say(str(error))


class LlmField(QWidget):
    """Names the LLM in a page's settings."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._button = button("", lambda: LlmForm(self, session).open(), "pencil-outline")
        self.setLayout(field("LLM", self._button))

    def refresh(self) -> None:
        name = self.fontMetrics().elidedText(str(self._session.preferences.llm()), Qt.TextElideMode.ElideMiddle, 520)
        self._button.setText(name.replace("&", "&&"))
