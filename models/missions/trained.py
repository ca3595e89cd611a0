"""Runs a trained head beside the untrained detector, a moment at a time, and traces its reasoning."""

from dataclasses import replace

import numpy as np

from models.arrays import Floats
from models.heads import missiongnn
from models.heads.head import Head, wiring
from models.heads.steps import Step, Steps
from models.missions.graph import PATH_SOFTNESS, Graph, PathWeights


def follow(head: Head, recent: list[Step], step: Step) -> dict[str, float]:
    """Adds the step to `recent`, which is cut to what the head reads, and returns each class's logit."""
    if recent and recent[-1].look is None and not head.reads_moments:
        recent.pop()
    recent.append(step if step.look is None else replace(step, look=head.embed(step.look[None])[0]))
    if len(recent) > head.window + (step.look is None and not head.reads_moments):
        oldest = recent.pop(0)
        if recent[0].look is None:
            recent[0] = replace(recent[0], look=oldest.look)
    return _latest(head, Steps.of(recent))


def path_weights(head: Head, recent: list[Step], name: str, frame: Floats, weights: PathWeights) -> list[float] | None:
    """A weight for each of the mission's paths in the trained graph, or None if the head has no graph for it."""
    graph = head.graphs[name]
    if not head.reads_moments or name not in head.manifest.classes or len(graph.links) == 1:
        return None
    if weights == "norm":
        return _norms(head, graph, head.manifest.missions.index(name), frame)
    # A path weighs what the logit loses without it. For the untrained graph, this gives its share of the soft maximum.
    steps, count = Steps.of(recent), len(graph.links)
    losses = logit_with(head, steps, name, graph, frame) - np.array(
        [logit_with(head, steps, name, graph.without(link), frame) for link in graph.links]
    )
    shares = 1 - (count - 1) / count * np.exp(-losses / PATH_SOFTNESS)
    return list(PATH_SOFTNESS * np.log(np.maximum(shares, 1e-3)) + 1e-3 * losses)


def logit_with(head: Head, steps: Steps, name: str, graph: Graph, frame: Floats) -> float:
    """The mission's logit, had its latest look gone through this graph."""
    looks, logits = steps.looks.copy(), steps.logits.copy()
    looks[-1] = missiongnn.embed(head.file.weights, wiring(head.manifest, {**head.graphs, name: graph}), frame[None])
    gained = graph.evidence(frame, 0) - head.graphs[name].evidence(frame, 0)  # The normal level cancels.
    logits[steps.look_of == steps.look_of[-1], steps.missions.index(name)] += gained
    return _latest(head, replace(steps, looks=looks, logits=logits))[name]


def _latest(head: Head, steps: Steps) -> dict[str, float]:
    return {name: float(each[0]) for name, each in head.logits(steps, len(steps.look_of) - 1).items()}


def _norms(head: Head, graph: Graph, mission: int, frame: Floats) -> list[float]:
    """Section IV-C: the norm of each message, as a share of its level, summed along each path."""
    first, second, third = (
        np.linalg.norm(level[0, mission], axis=-1)
        for level in missiongnn.messages(head.file.weights, head.wiring, frame[None])
    )
    concepts, associations = (list(dict.fromkeys(nodes)) for nodes in zip(*graph.links, strict=True))
    return [
        float(
            first[concepts.index(concept)] / first[: len(concepts)].sum()
            + second[path] / second[: len(graph.links)].sum()
            + third[associations.index(association)] / third[: len(associations)].sum()
        )
        for path, (concept, association) in enumerate(graph.links)
    ]
