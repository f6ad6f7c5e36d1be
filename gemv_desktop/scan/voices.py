"""The synthetic voices on offer."""

from dataclasses import dataclass
from importlib.util import find_spec

from gemv_desktop.errors import UserError

VOICE_REPOSITORY = "rhasspy/piper-voices"


@dataclass(frozen=True)
class Voice:
    label: str
    model: str  # its file in the repository; the settings are beside it, with ".json" added
    slowing: float  # brings its pace to that of a read story, which paragraph lengths are planned for


VOICES = {
    "ljspeech": Voice("American woman", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx", 1.2),
    "john": Voice("American man", "en/en_US/john/medium/en_US-john-medium.onnx", 1.2),
    "cori": Voice("British woman", "en/en_GB/cori/high/en_GB-cori-high.onnx", 1.2),
}


def require_speech() -> None:
    if not all(map(find_spec, ("piper", "onnx"))):
        raise UserError(
            "Synthetic voices need Piper, which is not installed. Install the extra “speech” (the manual says how, "
            "under Scan day), or have the stories read, or recorded by a speaker."
        )
