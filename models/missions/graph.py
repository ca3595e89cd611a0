"""A mission's knowledge graph, frame → key concepts → associations → mission, and its untrained score.

The paper's first message, the product of frame and concept, sums to their cosine. So a node's evidence is that
cosine less the normal pool's, each edge carries half the evidence of the node it enters, and the mission
node takes a soft maximum over the paths that reach it.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from models.arrays import Floats
from models.detector import ReasoningPath
from models.missions.mission import Mission
from models.missions.paths import top_paths
from models.missions.vocabulary import Vocabulary, normal_phrases

PathWeights = Literal["signed", "norm"]
Node = tuple[int, str]  # level, phrase
FRAME: Node = (0, "frame")
MISSION: Node = (3, "mission")
PATH_SOFTNESS, NORMAL_SOFTNESS = 3.0, 2.0


def soft_maximum(logits: Floats, softness: float) -> float:
    """Log-mean-exp: unlike a sum, it does not grow with the number of phrases."""
    top = logits.max()
    return float(top + softness * np.log(np.exp((logits - top) / softness).mean()))


def normal_level(vocabulary: Vocabulary, frame: Floats) -> float:
    return soft_maximum(vocabulary.normal @ frame, NORMAL_SOFTNESS)


@dataclass(frozen=True, slots=True)
class Graph:
    vocabulary: Vocabulary
    links: list[tuple[str, str]]  # key concept, association
    path_vectors: Floats  # (links, width)
    look_alikes: list[Floats]  # Those of its own that are not in the shared pool.

    @classmethod
    def of(cls, mission: Mission, vocabulary: Vocabulary) -> Graph:
        links = [(concept, each) for concept, associations in mission.concepts.items() for each in associations]
        vectors = vocabulary.vectors
        own = [vectors[each] for each in mission.look_alikes if each not in normal_phrases()]
        return cls(
            vocabulary, links, np.stack([(vectors[concept] + vectors[each]) / 2 for concept, each in links]), own
        )

    def without(self, link: tuple[str, str]) -> Graph:
        kept = [each != link for each in self.links]
        return replace(self, links=[each for each in self.links if each != link], path_vectors=self.path_vectors[kept])

    def evidence(self, frame: Floats, normal: float) -> float:
        if self.look_alikes:  # As if they had joined the pool.
            joined = np.array(self.look_alikes) @ frame / NORMAL_SOFTNESS - np.log(len(self.vocabulary.normal))
            normal = NORMAL_SOFTNESS * float(np.logaddexp.reduce([normal / NORMAL_SOFTNESS, *joined]))
        return soft_maximum(self.path_vectors @ frame, PATH_SOFTNESS) - normal

    def reasoning_paths(
        self, frame: Floats, k: int, weights: PathWeights, trained: Sequence[float] | None = None
    ) -> list[ReasoningPath]:
        """The top k, each with its share of all paths' weight. `trained` gives each path another weight."""
        edges = self._signed_edges(frame) if weights == "signed" else self._norm_edges(frame)
        for link, weight in zip(self.links, trained or (), strict=False):
            for (a, b), part in zip(_hops(link), (0.0, weight, 0.0), strict=True):
                edges[a][b] = part
        totals = np.array([sum(edges[a][b] for a, b in _hops(link)) for link in self.links])

        def share(total: float) -> float:
            if weights == "norm":
                return float(total / totals.sum())
            # The soft maximum's slope along this path.
            return float(1 / np.exp((totals - total) / PATH_SOFTNESS).sum())

        return [
            ReasoningPath([phrase for _, phrase in path[1:-1]], share(total))
            for total, path in top_paths(edges, FRAME, k)
        ]

    def _signed_edges(self, frame: Floats) -> dict[Node, dict[Node, float]]:
        normal = normal_level(self.vocabulary, frame)
        edges: dict[Node, dict[Node, float]] = defaultdict(dict)
        for link in self.links:
            for a, b in _hops(link):
                edges[a][b] = 0.0 if b == MISSION else (float(self.vocabulary.vectors[b[1]] @ frame) - normal) / 2
        return edges

    def _norm_edges(self, frame: Floats) -> dict[Node, dict[Node, float]]:
        """Section IV-C: the norms of equation 3's messages, as shares of their level. They have no sign."""
        state = {FRAME: frame}
        edges: dict[Node, dict[Node, float]] = defaultdict(dict)
        for level in zip(*map(_hops, self.links), strict=True):
            messages = {(a, b): state[a] * (1 if b == MISSION else self.vocabulary.vectors[b[1]]) for a, b in level}
            total = sum(float(np.linalg.norm(message)) for message in messages.values())
            for (a, b), message in messages.items():
                edges[a][b] = float(np.linalg.norm(message)) / total
                state[b] = np.mean([each for (_, to), each in messages.items() if to == b], axis=0)
        return edges


def _hops(link: tuple[str, str]) -> list[tuple[Node, Node]]:
    concept, association = (1, link[0]), (2, link[1])
    return [(FRAME, concept), (concept, association), (association, MISSION)]
