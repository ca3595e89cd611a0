"""Builds a mission's graph from its name, as in section IV-A of PV-VTT.

A language model proposes key concepts and look-alikes, and ConceptNet gives associations. Both are noisy, so the
encoder judges them: it is the one that must see them in a picture.
"""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from models.arrays import Floats
from models.missions import vocabulary
from models.missions.mission import Mission, MotionKind

CONCEPTS, ASSOCIATIONS, LOOK_ALIKES, CANDIDATES = 4, 3, 4, 80
LEAST_SENSE, MOST_ALIKE, PLAINLY_NORMAL, STEM = 0.25, 0.9, 0.7, 5
CONCEPT_PROMPT = """\
What a security camera sees during each incident:
littering: a person dropping rubbish, a man throwing a bottle on the ground, rubbish scattered on a pavement
flood: water covering a street, a flooded room, cars standing in deep water
dog attack: a dog biting a person, a dog jumping at a child, a person running from a dog
{name}:"""
LOOK_ALIKE_PROMPT = """\
Harmless sights that can be mistaken for each incident:
littering: a person using a bin, a person putting down a bag, leaves on a pavement
flood: a wet street, puddles after rain, a shiny floor
dog attack: a person walking a dog, a dog playing, a person stroking a dog
{name}:"""
UNSEEN = (
    "an idea",
    "a feeling",
    "a word",
    "an action",
    "behaviour",
    "a concept",
    "a quality",
    "a thing",
    "time",
    "a disagreement",
)
MOTIONS: dict[MotionKind, tuple[str, ...]] = {
    "violent": ("people struggling violently", "a person tumbling over", "a person smashing something"),
    "sudden": ("a collision", "a blast", "something collapsing"),
    "none": ("an unattended object", "a person sneaking around", "damage on a wall", "smoke", "a spill on the floor"),
}
_FILLER = frozenset(
    [
        "a",
        "an",
        "the",
        "of",
        "in",
        "on",
        "at",
        "to",
        "by",
        "for",
        "from",
        "with",
        "and",
        "or",
        "other",
        "each",
        "another",
        "some",
        "two",
        "three",
        "is",
        "are",
        "being",
        "their",
        "his",
        "her",
        "person",
        "people",
        "man",
        "men",
        "woman",
        "women",
        "child",
        "group",
        "someone",
        "something",
    ]
)


@dataclass(frozen=True, slots=True)
class Sources:
    complete: Callable[[str], list[str]]  # A few ways in which a prompt's last line may go on.
    related: Callable[[Collection[str]], Mapping[str, Mapping[str, float]]]
    vectors: Callable[[Sequence[str]], Floats]


@dataclass(frozen=True, slots=True)
class Wishes:
    """What the user has already decided. A concept with no associations gets some."""

    concepts: Mapping[str, Sequence[str]] | None = None
    look_alikes: Sequence[str] | None = None
    motion: MotionKind | None = None
    summary: str | None = None
    default: bool = True


def generate(name: str, wishes: Wishes, sources: Sources) -> Mission:
    title = name.replace("_", " ")
    proposed = [] if wishes.concepts else _proposals(sources, CONCEPT_PROMPT, title)
    harmless = _proposals(sources, LOOK_ALIKE_PROMPT, title) if wishes.look_alikes is None else []
    given = dict(wishes.concepts or {})
    judge = _Judge(sources, [title, *proposed, *harmless, *given])
    concepts = list(given) or [title, *judge.best([each for each in proposed if each != title], [title], CONCEPTS - 1)]
    meaning = [title, *concepts]

    bare = [concept for concept in concepts if not given.get(concept)]
    neighbours = sources.related({word for concept in bare for word in _words(f"{concept} {title}")}) if bare else {}
    candidates = {
        concept: _heaviest([neighbours.get(word, {}) for word in _words(f"{concept} {title}")]) for concept in bare
    }
    judge.learn([each for found in candidates.values() for each in found])
    graph, stems = {}, {word[:STEM] for word in _words(title)}
    for concept in concepts:
        seen = [
            each for each in candidates.get(concept, []) if judge.is_visual(each, meaning) and each[:STEM] not in stems
        ]
        # With no association that fits, the concept stands for itself.
        graph[concept] = list(given.get(concept) or judge.best(seen, [concept, *meaning], ASSOCIATIONS) or [concept])
    return Mission(
        summary=wishes.summary or f"{title.capitalize()}.",
        default=wishes.default,
        validated=False,
        motion=wishes.motion
        or max(MOTIONS, key=lambda kind: max(judge.sense(each, meaning) for each in MOTIONS[kind])),
        concepts=graph,
        look_alikes=list(judge.look_alikes(harmless, meaning) if wishes.look_alikes is None else wishes.look_alikes),
    )


class _Judge:
    """Compares phrases by what sets each apart from everyday sights."""

    def __init__(self, sources: Sources, phrases: Sequence[str]) -> None:
        self._vectors_of = sources.vectors
        self._known: dict[str, Floats] = {}
        self._wanted = {*phrases, *UNSEEN, *(each for anchors in MOTIONS.values() for each in anchors)}

    def learn(self, phrases: Sequence[str]) -> None:
        """They are embedded together when one is first needed, since starting the text encoder takes seconds."""
        self._wanted |= set(phrases) - self._known.keys()

    def sense(self, phrase: str, meaning: Sequence[str]) -> float:
        if new := sorted(self._wanted):
            vectors = self._vectors_of(
                [vocabulary.TEMPLATES[0].format(each) for each in (*new, *vocabulary.normal_phrases())]
            )
            vectors, self._wanted = vectors[: len(new)] - vectors[len(new) :].mean(axis=0), set()
            self._known.update(zip(new, vectors / np.linalg.norm(vectors, axis=1, keepdims=True), strict=True))
        mean = np.mean([self._known[each] for each in meaning], axis=0)
        return float(self._known[phrase] @ mean / np.linalg.norm(mean))

    def is_visual(self, phrase: str, meaning: Sequence[str]) -> bool:
        return self.sense(phrase, meaning) > max(self.sense(phrase, [each]) for each in UNSEEN)

    def look_alikes(self, proposed: Sequence[str], meaning: Sequence[str]) -> list[str]:
        """A small model offers "throwing a punch" as harmless, so a proposal must be close to a known normal sight."""
        self.learn(normal := vocabulary.normal_phrases())
        near = {each: max(self.sense(each, [known]) for known in normal) for each in proposed}
        harmless = [each for each in proposed if near[each] > max(PLAINLY_NORMAL, self.sense(each, meaning))]
        return self.best(list(dict.fromkeys([*harmless, *normal])), meaning, LOOK_ALIKES)

    def best(self, phrases: Sequence[str], meaning: Sequence[str], count: int) -> list[str]:
        """Those nearest to the meaning, less any that only repeats a nearer one."""
        kept: list[str] = []
        for phrase in sorted(phrases, key=lambda phrase: -self.sense(phrase, meaning)):
            if self.sense(phrase, meaning) > LEAST_SENSE and all(
                self.sense(phrase, [each]) < MOST_ALIKE for each in kept
            ):
                kept.append(phrase)
        return kept[:count]


def _proposals(sources: Sources, prompt: str, title: str) -> list[str]:
    """The model's words are data: only short phrases of plain letters pass, and none copied from the examples."""
    parts = (
        part.strip(" .").lower()
        for line in sources.complete(prompt.format(name=title))
        for part in re.split("[,;]", line)
    )
    return [
        each for each in dict.fromkeys(parts) if re.fullmatch(r"[a-z'-]+( [a-z'-]+){1,8}", each) and each not in prompt
    ]


def _words(phrase: str) -> list[str]:
    return [word for word in re.findall(r"[^\W\d_]+", phrase.lower()) if word not in _FILLER]


def _heaviest(neighbours: Sequence[Mapping[str, float]]) -> list[str]:
    totals = {other: sum(each.get(other, 0) for each in neighbours) for found in neighbours for other in found}
    ranked = sorted(
        (other for other in totals if re.fullmatch("[a-z_]{3,40}", other)), key=lambda other: (-totals[other], other)
    )
    return [other.replace("_", " ") for other in ranked[:CANDIDATES]]
