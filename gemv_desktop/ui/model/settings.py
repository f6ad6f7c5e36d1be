"""Choosing the two language models."""

from collections.abc import Sequence

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QLineEdit, QWidget

from gemv_desktop.encoding.spec import PRESETS, ModelSpec
from gemv_desktop.ui.theme import icon
from gemv_desktop.ui.widgets import asking
from gemv_desktop.ui.widgets.basic import choice, column, field, row, tip


class ModelSettings(QWidget):
    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        labels = [
            f"{own.label}{f' ({own.gpu_gigabytes} GB of GPU memory)' if own.gpu_gigabytes else ''}" for own in PRESETS
        ]
        self.preset = choice(dict(enumerate([*labels, "Other models"])))
        self.preset.setMaximumWidth(290)
        self.steering = QLineEdit(placeholderText="The preset that fits this computer")
        self.checking = QLineEdit(placeholderText="None")
        fields = []
        for caption, edit, hint in (
            ("Steering model", self.steering, "Ranks the n-grams and guides the stories."),
            (
                "Checking model",
                self.checking,
                "From another family. It judges stability and the stories, and never guides search.",
            ),
        ):
            edit.setToolTip(
                tip(f"{hint} A name on huggingface.co or a folder, with :LAYER after it to choose the layer.")
            )
            edit.editingFinished.connect(self._edited)
            edit.addAction(icon("folder-outline"), QLineEdit.ActionPosition.TrailingPosition).triggered.connect(
                lambda _=False, edit=edit: self._browse(edit)
            )
            fields.append(field(caption, edit))
        self.preset.activated.connect(self._use_preset)
        self.plain = QCheckBox("The paper's delays and ridge")
        self.plain.setToolTip(
            tip("Delays of 2, 4, 6 and 8 s and plain ridge regression, in place of smooth time courses and a prior")
        )
        self.plain.clicked.connect(self.changed)
        self.setLayout(column(row(field("Preset", self.preset), *fields, gap=12), self.plain))

    @property
    def specs(self) -> list[ModelSpec]:
        """Empty until a choice is made."""
        return [ModelSpec.parse(edit.text()) for edit in (self.steering, self.checking) if edit.text().strip()]

    def show_specs(self, specs: Sequence[ModelSpec]) -> None:
        for edit, spec in zip((self.steering, self.checking), (*specs, "", ""), strict=False):
            edit.setText(str(spec))
        self._match_preset()

    def _use_preset(self, index: int) -> None:
        if index < len(PRESETS):
            self.show_specs([PRESETS[index].steering.spec, PRESETS[index].checking.spec])
            self.changed.emit()

    def _browse(self, edit: QLineEdit) -> None:
        if folder := asking.ask_folder(self, "Choose the folder of a language model"):
            edit.setText(str(folder))
            self._edited()

    def _edited(self) -> None:
        self._match_preset()
        self.changed.emit()

    def _match_preset(self) -> None:
        pairs = [[own.steering.spec, own.checking.spec] for own in PRESETS]
        self.preset.setCurrentIndex(pairs.index(self.specs) if self.specs in pairs else len(PRESETS))
