"""Playing speech on this computer, for rehearsal. Nothing here is timed well enough for a scanner."""

from collections.abc import Generator

import numpy as np

from gemv_desktop.errors import UserError
from gemv_desktop.scan.sound import Speech

BACKENDS = ("WASAPI", "DSOUND", "COREAUDIO", "PULSEAUDIO", "ALSA")
_BUFFER_MS = 60


class Playback:
    def __init__(self, speech: Speech) -> None:
        import miniaudio

        self._speech, backends = speech, [miniaudio.Backend[name] for name in BACKENDS]
        try:
            self._device = miniaudio.PlaybackDevice(
                miniaudio.SampleFormat.FLOAT32, 1, speech.rate, _BUFFER_MS, backends=backends
            )
        except miniaudio.MiniaudioError as error:
            raise UserError("This computer has no sound output. Connect headphones or a loudspeaker.") from error

    def start(self, seconds: float) -> None:
        self.stop()
        blocks = self._blocks(round(seconds * self._speech.rate))
        next(blocks)
        self._device.start(blocks)

    def stop(self) -> None:
        self._device.stop()

    def close(self) -> None:
        self._device.close()

    def _blocks(self, place: int) -> Generator[bytes, int, None]:
        """Past the end they are empty, which the device plays as silence."""
        wanted = yield b""
        while True:
            block, place = self._speech.samples[place : place + wanted], place + wanted
            wanted = yield block.astype(np.float32).tobytes()
