"""How new stories are written."""

from PySide6.QtWidgets import QWidget

from gemv_desktop.stories.recipe import LONGEST_SECONDS, SHORTEST_SECONDS, Design, Effort, Mode, Recipe, Style
from gemv_desktop.ui.llm_form import LlmField
from gemv_desktop.ui.session import Session
from gemv_desktop.ui.stories.forms import TemplatesForm
from gemv_desktop.ui.widgets.basic import button, choice, column, field, number, row
from gemv_desktop.workflow import planning

_SETTING = "story_settings"
_DESIGNS = {
    Design.SINGLE: "A paragraph for each target",
    Design.ROI: "Regions only",
    Design.PAIRS: "Pairs: A, both, B",
    Design.POLYSEMANTIC: "A paragraph for each meaning",
    Design.PATTERN: "Swing a pattern up and down",
}
_MODES = {Mode.SEARCH: "Search", Mode.PLAIN: "The paper's recipe", Mode.EXPLANATION: "Explanation alone"}


class StorySettings(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session, self.llm = session, LlmField(session)
        self._source: object = None
        self.count = number(1, planning.MAX_COUNT, planning.DEFAULT_COUNT)
        self.seconds = number(
            SHORTEST_SECONDS,
            LONGEST_SECONDS,
            Recipe().paragraph_seconds,
            " s",
            "Detrending removes much of the response to a long paragraph",
        )
        self.design = choice(_DESIGNS)
        self.style_box = choice({Style.COHERENT: "Coherent", Style.FIRST_PERSON: "First person"})
        self.mode = choice(
            _MODES, "Search drives hardest. The explanation alone best shows that it is what causes a response."
        )
        self.effort = choice({own: own.capitalize() for own in Effort}, "How many drafts search tries")
        self.seed = number(-1, 999_999, -1)
        self.seed.setSpecialValueText("Next unused")
        self._boxes = {"design": self.design, "style": self.style_box, "mode": self.mode, "effort": self.effort}
        self._numbers = {"count": self.count, "seconds": self.seconds}
        self.mode.currentIndexChanged.connect(lambda: self.effort.setEnabled(self.mode.currentData() == Mode.SEARCH))
        for box in self._boxes.values():
            box.activated.connect(self._save)
        for spin in self._numbers.values():
            spin.editingFinished.connect(self._save)
        named = {
            "Stories": self.count,
            "Paragraph": self.seconds,
            "Design": self.design,
            "Style": self.style_box,
            "Mode": self.mode,
            "Effort": self.effort,
            "First seed": self.seed,
        }
        prompts = button("Edit…", lambda: TemplatesForm(self, session).open())
        self.setLayout(
            column(
                row(*(field(*entry) for entry in named.items()), gap=12),
                row(field("Prompts", prompts), self.llm, None, gap=20),
            )
        )

    def recipe(self) -> Recipe:
        project = self._session.project
        return Recipe(
            Design(self.design.currentData()),
            Style(self.style_box.currentData()),
            Mode(self.mode.currentData()),
            Effort(self.effort.currentData()),
            self.seconds.value(),
            planning.next_seed(project) if self.seed.value() < 0 else self.seed.value(),
            planning.saved_templates(project),
        )

    def refresh(self) -> None:
        self.llm.refresh()
        if self._source != self._session.project:
            self._source = self._session.project
            saved = {**vars(Recipe()), "count": planning.DEFAULT_COUNT, "seconds": Recipe().paragraph_seconds}
            saved |= self._session.project.setting(_SETTING, {})
            for name, box in self._boxes.items():
                box.setCurrentIndex(max(box.findData(str(saved[name])), 0))
            for name, spin in self._numbers.items():
                spin.setValue(saved[name])

    def _save(self) -> None:
        values = {name: box.currentData() for name, box in self._boxes.items()}
        self._session.project.save_setting(
            _SETTING, values | {name: spin.value() for name, spin in self._numbers.items()}
        )
