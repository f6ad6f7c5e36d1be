"""First drafts of comprehension questions: a sentence of the story with its most telling word left out."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gemv_desktop.datasets.spoken import spoken_words

QUESTIONS, CHOICES = 4, 4
_SHORTEST_ANSWER = 5  # letters, which leaves out most function words
_AROUND = 10  # words of context on either side


@dataclass(frozen=True)
class Question:
    text: str
    choices: Sequence[str]
    right: int  # from 1


def draft_questions(paragraphs: Sequence[str]) -> list[Question]:
    """Spread over the story. The wrong choices come from its other paragraphs, so familiarity gives nothing away."""
    counts = Counter(word for text in paragraphs for word in spoken_words(text))
    telling = {}
    for text in paragraphs:
        words = [
            word
            for word in re.findall(rf"(?<![\w'’])[a-z]{{{_SHORTEST_ANSWER},}}(?![\w'’])", text)
            if word not in telling
        ]
        if words:
            telling[min(words, key=lambda word: (counts[word], -len(word)))] = text
    if len(telling) < 2:
        return []
    random, answers, questions = np.random.default_rng(counts.total()), list(telling), []
    for stretch in np.array_split(answers, min(QUESTIONS, len(answers))):
        answer = str(stretch[len(stretch) // 2])
        wrong = random.permutation([word for word in answers if word != answer])[: CHOICES - 1].tolist()
        choices = random.permutation([answer, *wrong]).tolist()
        gapped = _gapped(telling[answer], answer)
        questions.append(Question(f"Which word was in the story here? “{gapped}”", choices, choices.index(answer) + 1))
    return questions


def _gapped(text: str, answer: str) -> str:
    gapped = re.sub(rf"\b{answer}\b", "_____", text)
    sentence = next(own for own in re.split(r"(?<=[.!?])\s+", gapped) if "_____" in own).split()
    gap = next(place for place, word in enumerate(sentence) if "_____" in word)
    return " ".join(sentence[max(gap - _AROUND, 0) : gap + _AROUND + 1])
