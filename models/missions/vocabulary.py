"""The missions' phrases as vectors in the encoder's space."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from models.arrays import Floats
from models.missions.mission import Mission, bundled, everyday

TEMPLATES = ("cctv footage of {}.", "a surveillance video frame showing {}.")
LOGIT_SCALE = 100
DISCOUNTS = {"places": 0.5, "styles": 0.5}


@dataclass(frozen=True, slots=True)
class Vocabulary:
    vectors: dict[str, Floats]  # Scaled, so that the product with a frame's vector is a logit.
    normal: Floats  # (phrases, width): the pool that every concept is measured against


@cache
def normal_phrases() -> list[str]:
    """From every bundled mission, so that switching, adding or editing one does not shift the others' scores."""
    ordinary, missions = everyday(), bundled()
    return sorted(
        {*ordinary["places"], *ordinary["sights"], *(each for m in missions.values() for each in m.look_alikes)}
    )


def embed(missions: Mapping[str, Mission], vectors_of: Callable[[Sequence[str]], Floats]) -> Vocabulary:
    normal = normal_phrases()
    nodes = {node for m in missions.values() for concept, linked in m.concepts.items() for node in (concept, *linked)}
    phrases = sorted(nodes.union(normal, everyday()["styles"], *(mission.look_alikes for mission in missions.values())))
    sentences = [template.format(phrase) for phrase in phrases for template in TEMPLATES]
    vectors = vectors_of(sentences).reshape(len(phrases), len(TEMPLATES), -1).mean(axis=1)

    # "A car crash" matches any road, and "a mugging" any grainy night. Shrinking the directions in which places and
    # kinds of picture differ leaves what happens there.
    shrunk = LOGIT_SCALE * vectors
    for kind, discount in DISCOUNTS.items():
        examples = vectors[[phrases.index(each) for each in everyday()[kind]]]
        directions = np.linalg.svd(examples - examples.mean(axis=0), full_matrices=False)[2][: len(examples) - 1]
        shrunk -= discount * shrunk @ directions.T @ directions

    by_phrase = dict(zip(phrases, shrunk, strict=True))
    return Vocabulary(by_phrase, np.stack([by_phrase[phrase] for phrase in normal]))
