"""The fields with which a run's plan is corrected."""

from collections.abc import Collection
from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QComboBox, QDoubleSpinBox, QGridLayout, QSpinBox, QWidget

from gemv_desktop.datasets.plan import DUMMY_LIMIT, START_LIMIT, TR_LIMITS, Recording, Use
from gemv_desktop.datasets.preprocess import Stage
from gemv_desktop.datasets.transcripts import TRANSCRIPT_SUFFIXES
from gemv_desktop.ui.widgets import asking
from gemv_desktop.ui.widgets.basic import choice, field, number, refill, tip
from gemv_desktop.workflow.run_tables import STAGES

_OTHER_FILE = "other"
_USES = {Use.IF_SOUND: "If its checks pass", Use.ALWAYS: "Whatever its timing", Use.NEVER: "Leave it out"}


class RunEditor(QWidget):
    corrected = Signal(str, object)  # a field of `Corrections`, and its value
    paired = Signal(object)  # the path of a transcript

    def __init__(self) -> None:
        super().__init__()
        self._shown: Recording | None = None
        self.transcript = choice({}, "The words of this run, with their times")
        self.transcript.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.tr_box = _seconds(0, TR_LIMITS[1], 4, "The time between volumes")
        self.tr_box.setSpecialValueText("Unknown")
        self.start = _seconds(
            -START_LIMIT, START_LIMIT, 2, "From the start of the first stored volume to time 0 of the transcript"
        )
        self.dummies = number(0, DUMMY_LIMIT, 0, hint="Stored volumes from before the signal had settled")
        self.stage = choice(STAGES, "What was done already is not done again. Trimmed is 20 s cut from each end")
        self.axis = choice({False: "Rows", True: "Columns"}, "Which axis of an array is time")
        self.confounds = choice({False: "Leave in", True: "Regress out"}, "Head motion, white matter and CSF")
        self.use = choice(_USES)
        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        captions = {
            "Transcript": self.transcript,
            "TR": self.tr_box,
            "Story starts at": self.start,
            "Dummy volumes": self.dummies,
            "The run is": self.stage,
            "Time runs along": self.axis,
            "Confounds": self.confounds,
            "Use": self.use,
        }
        for place, (caption, widget) in enumerate(captions.items()):
            grid.addLayout(field(caption, widget), *divmod(place, 4))
            grid.setColumnStretch(place % 4, 1)
        self._numbers: dict[str, QDoubleSpinBox | QSpinBox] = {
            "tr": self.tr_box,
            "story_start": self.start,
            "dummy_volumes": self.dummies,
        }
        for name, box in self._numbers.items():
            box.setKeyboardTracking(False)
            box.valueChanged.connect(lambda value, name=name: self.corrected.emit(name, value))
        self._choices = {"stage": self.stage, "transposed": self.axis, "confounds": self.confounds, "use": self.use}
        for (name, options), kind in zip(self._choices.items(), (Stage, bool, bool, Use), strict=True):
            options.activated.connect(
                lambda _, name=name, kind=kind: self.corrected.emit(name, kind(self._choices[name].currentData()))
            )
        self.transcript.activated.connect(self._pair)

    def show_run(self, recording: Recording, transcripts: Collection[Path]) -> None:
        """A field that has not changed is left alone, since the user may be typing in it."""
        before, self._shown = self._shown, recording
        files = {str(path): path.name for path in sorted(transcripts)}
        current = str(recording.words.path) if recording.words else ""
        refill(self.transcript, ({} if current else {"": "None"}) | files | {_OTHER_FILE: "Another file…"}, current)
        for name, box in self._numbers.items():
            value = getattr(recording, name) or 0
            if not (before and before.name == recording.name and box.hasFocus() and box.value() == value):
                box.blockSignals(True)
                box.setValue(value)
                box.blockSignals(False)
        for name, options in self._choices.items():
            value = getattr(recording, name)
            options.setCurrentIndex(options.findData(str(value) if isinstance(value, str) else value))
        self.axis.setEnabled(bool(recording.header and recording.header.is_array))
        self.confounds.setEnabled(recording.confounds or bool(recording.header and recording.header.motion))

    def commit(self) -> None:
        """Take what has been typed but not yet entered."""
        for box in self._numbers.values():
            box.interpretText()

    def _pair(self) -> None:
        chosen, kinds = self.transcript.currentData(), " ".join(f"*{suffix}" for suffix in TRANSCRIPT_SUFFIXES)
        if chosen == _OTHER_FILE:
            chosen = asking.ask_file(self, "Choose the transcript", f"Transcripts (*.TextGrid {kinds})")
        if chosen:
            self.paired.emit(Path(chosen))
        elif self._shown:
            self.transcript.setCurrentIndex(
                max(self.transcript.findData(str(self._shown.words and self._shown.words.path)), 0)
            )


def _seconds(lowest: float, highest: float, decimals: int, hint: str) -> QDoubleSpinBox:
    box = QDoubleSpinBox(decimals=decimals, minimum=lowest, maximum=highest, suffix=" s")
    box.setToolTip(tip(hint))
    return box
