"""A story's audio and final word times, from a synthetic voice or a speaker's recording."""

from collections.abc import Sequence
from functools import lru_cache, partial
from pathlib import Path

import numpy as np

from gemv_desktop.arrays import Floats
from gemv_desktop.datasets.spoken import spoken_words
from gemv_desktop.datasets.transcripts import read_transcript
from gemv_desktop.errors import UserError
from gemv_desktop.progress import Progress, describe_minutes
from gemv_desktop.project import audio as sounds
from gemv_desktop.project.codec import digest
from gemv_desktop.project.file import Project
from gemv_desktop.project.frozen import find_frozen
from gemv_desktop.project.stories import Story
from gemv_desktop.scan.narration import narrated
from gemv_desktop.scan.sound import MARGIN_SECONDS, Speech, from_ogg, joined, read_audio, to_ogg
from gemv_desktop.scan.speech import Speaker
from gemv_desktop.scan.timing import Screen, TimedStory, screens_of, time_story, with_times
from gemv_desktop.scan.voices import VOICE_REPOSITORY, VOICES, require_speech
from gemv_desktop.workflow.downloads import fetch_files

PRESENTATIONS = {
    sounds.READ: "Read, word by word",
    **{name: f"Heard, {voice.label}" for name, voice in VOICES.items()},
    sounds.RECORDED: "Heard, your own recording",
}
_PARAGRAPH_PAUSE = 0.6


def choose_voice(project: Project, subject: str, voice: str) -> None:
    if voice in VOICES:
        require_speech()
    sounds.save_voice(project, subject, voice)


def load_speaker(voice: str, progress: Progress) -> Speaker:
    require_speech()
    model = VOICES[voice].model
    files = fetch_files(VOICE_REPOSITORY, [model, f"{model}.json"], f"the voice {voice}", progress)
    return progress.wait_for(partial(_speaker, files[0], files[1], VOICES[voice].slowing))


def final_form(project: Project, story: Story, progress: Progress) -> tuple[TimedStory, bytes | None]:
    """The word times that the subject's voice gives it, and its audio as Ogg if it is heard."""
    voice = sounds.load_voice(project, story.subject)
    if voice == sounds.READ:
        return time_story(story.texts), None
    if voice == sounds.RECORDED:
        narration = _narration(project, story)
        return narration.timed, sounds.load_audio(project, narration.audio)
    speech = _synthesised(project, voice, story.texts, f"Speaking {story.name}", progress)
    return with_times(story.texts, speech.times), progress.wait_for(partial(to_ogg, speech))


def performance(
    project: Project, story: Story, position: int | None, progress: Progress
) -> tuple[list[Screen], Speech | None]:
    """The story, or one paragraph, for rehearsal: its written words in time, and its sound if it is heard."""
    places = range(len(story.paragraphs)) if position is None else [position]
    texts, voice = [story.texts[place] for place in places], sounds.load_voice(project, story.subject)
    if not any(map(spoken_words, texts)):
        raise UserError("There are no words to play yet. Write some first.")
    if voice == sounds.READ:
        return screens_of(texts, time_story(texts)), None
    kept = _narration(project, story) if voice == sounds.RECORDED else find_frozen(project, story)
    if kept and kept.audio:
        speech = _excerpt(sounds.load_audio(project, kept.audio), kept.timed, places)
    else:
        speech = _synthesised(project, voice, texts, "Speaking", progress)
    return screens_of(texts, with_times(texts, speech.times)), speech


def import_narration(project: Project, story: Story, audio: Path, alignment: Path, progress: Progress) -> str:
    """Keep a speaker's recording of the story, and present the subject's stories that way. Says what was done."""
    progress.stage("Reading the recording")
    transcript, (samples, rate) = read_transcript(alignment), read_audio(audio)
    try:
        speech = narrated(story.texts, samples, rate, transcript)
    except UserError as error:
        raise UserError(f"{alignment} does not fit {story.name}. {error}") from error
    timed = with_times(story.texts, speech.times)
    sounds.save_narration(project, story, progress.wait_for(partial(to_ogg, speech)), timed)
    sounds.save_voice(project, story.subject, sounds.RECORDED)
    return f"{story.name} now has a recording of {describe_minutes(timed.transcript.seconds)} min."


def _excerpt(ogg: bytes, timed: TimedStory, paragraphs: Sequence[int]) -> Speech:
    (samples, rate), words = from_ogg(ogg), timed.transcript
    times = np.column_stack([words.onsets, words.offsets])[np.isin(timed.paragraph_of_word, paragraphs)]
    start, stop = (
        round(rate * (times[0, 0] - _PARAGRAPH_PAUSE / 2)),
        round(rate * (times[-1, 1] + _PARAGRAPH_PAUSE / 2)),
    )
    return Speech(samples[start:stop], rate, times - start / rate)


def _narration(project: Project, story: Story) -> sounds.Narration:
    if narration := sounds.load_narration(project, story):
        return narration
    raise UserError(
        f"{story.name} has no recording of its present text. Import one under Scan or with gemv add-recording, "
        "or choose another presentation."
    )


def _synthesised(project: Project, voice: str, texts: Sequence[str], label: str, progress: Progress) -> Speech:
    """Paragraphs are cached one by one, so that an edit leaves the sound of the others as it was."""
    cache = project.cache.within("speech")

    def say(text: str) -> Floats:
        with progress.aside("Loading the voice"):
            speaker = load_speaker(voice, progress)
        speech = speaker.say(text, progress.check)
        # One array, so that times can never be found beside the samples of another reading.
        return np.concatenate([[speech.rate], speech.times.ravel(), speech.samples], dtype=np.float32)

    parts = []
    for text in progress.each(label, [text for text in texts if spoken_words(text)]):
        packed = cache.get(digest(voice, text), partial(say, text))
        rate, times, samples = np.split(packed, [1, 1 + 2 * len(spoken_words(text))])
        parts.append(Speech(samples, int(rate[0]), times.reshape(-1, 2).astype(np.float64)))
    return joined(parts, _PARAGRAPH_PAUSE, MARGIN_SECONDS)


@lru_cache(maxsize=1)
def _speaker(model: Path, settings: Path, slowing: float) -> Speaker:
    return Speaker(model, settings, slowing)
