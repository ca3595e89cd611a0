"""MissionGNN, as in section IV-B of PV-VTT: hierarchical message passing, and a short-term transformer."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np

from models.heads import layers
from models.heads.layers import Array, Shapes, Weights, dense, elu
from models.heads.manifest import Manifest
from models.heads.steps import MOTION_CUES
from models.missions.graph import Graph
from models.missions.vocabulary import LOGIT_SCALE

WINDOW, NODE, INNER, HEADS = 30, 8, 128, 8
BRIDGE = 64  # Another encoder's features share no space with the concepts, so a narrow layer is learnt into it.
CUE_SCALE, MOST_CORRECTION = 0.5, 3.0


@dataclass(frozen=True, slots=True)
class Wiring:
    """The missions' graphs as arrays, padded to one size. A path is one edge from a concept to an association."""

    concepts: Array  # (missions, concepts, width)
    associations: Array  # (missions, paths, width): the one that each path leads to
    concept_of: Array  # (missions, paths, concepts), one-hot
    into_association: Array  # (missions, associations, paths): each row is a mean
    into_mission: Array  # (missions, 1, associations): a mean

    @classmethod
    def of(cls, graphs: Sequence[Graph | None], width: int) -> Self:
        links = [graph.links if graph else [] for graph in graphs]
        paths = max(1, *map(len, links))
        concepts = max(1, *(len({concept for concept, _ in each}) for each in links))
        sizes = (concepts, width), (paths, width), (paths, concepts), (paths, paths), (1, paths)
        wiring = cls(*(np.zeros((len(graphs), *size), np.float32) for size in sizes))
        for m, graph in enumerate(graphs):
            if graph is None:
                continue
            starts, ends = (list(dict.fromkeys(nodes)) for nodes in zip(*graph.links, strict=True))
            ordinary, scale = graph.vocabulary.normal.mean(axis=0), width**0.5 / LOGIT_SCALE
            for p, (concept, association) in enumerate(graph.links):  # Equation 1
                wiring.concepts[m, starts.index(concept)] = scale * (graph.vocabulary.vectors[concept] - ordinary)
                wiring.associations[m, p] = scale * (graph.vocabulary.vectors[association] - ordinary)
                wiring.concept_of[m, p, starts.index(concept)] = 1
                wiring.into_association[m, ends.index(association), p] = 1 / sum(
                    end == association for _, end in graph.links
                )
            wiring.into_mission[m, 0, : len(ends)] = 1 / len(ends)
        return wiring

    def map(self, convert: Any) -> Wiring:
        return Wiring(*(convert(getattr(self, each.name)) for each in fields(self)))


def shapes(manifest: Manifest, text_width: int) -> Shapes:
    missions, foreign = len(manifest.missions), manifest.encoder.startswith("features")
    cues = (2 * missions + MOTION_CUES) * manifest.corrects
    return {
        **({"bridge.w": (manifest.width, BRIDGE), "lift.w": (BRIDGE, text_width)} if foreign else {}),
        **layers.dense_shapes(
            level1=(missions, text_width, NODE), level2=(missions, NODE, NODE), level3=(missions, NODE, NODE)
        ),
        **layers.dense_shapes(token=(missions * NODE + cues, INNER), query=(INNER, INNER), attended=(INNER, INNER)),
        **layers.dense_shapes(widen=(INNER, INNER), narrow=(INNER, INNER), out=(INNER, 1 + len(manifest.classes))),
        "key.w": (INNER, INNER),
        "value.w": (INNER, INNER),
        "position.b": (WINDOW, INNER),
    }


def messages(weights: Weights, wiring: Wiring, looks: Array) -> tuple[Array, Array, Array]:
    """Equation 3, level by level: into (looks, missions, concepts | paths | associations, NODE)."""
    xp, frames = layers.library(looks), layers.standardise(weights, looks)
    missions, concepts, width = wiring.concepts.shape
    # φ(concept ⊙ frame) is linear in the frame, so the concepts are folded into one matrix.
    kernel = (wiring.concepts[:, :, :, None] * weights["level1.w"][:, None]).swapaxes(2, 3).reshape(-1, width).T
    if "bridge.w" in weights:
        frames, kernel = frames @ weights["bridge.w"], weights["lift.w"] @ kernel
    first = elu((frames @ kernel).reshape(-1, missions, concepts, NODE) + weights["level1.b"])
    waiting = 1 + elu(dense(weights, "level1", wiring.associations))  # Equation 2, for nodes not yet reached.
    second = elu(_by_mission(weights, "level2", waiting * xp.einsum("mpc,lmch->lmph", wiring.concept_of, first)))
    third = elu(_by_mission(weights, "level3", xp.einsum("map,lmph->lmah", wiring.into_association, second)))
    return first, second, third


def embed(weights: Weights, wiring: Wiring, looks: Array) -> Array:
    """Equation 4: (looks, missions × NODE)."""
    third = messages(weights, wiring, looks)[2]
    return (wiring.into_mission.swapaxes(1, 2) * third).sum(axis=2).reshape(len(looks), -1)


def tokens(weights: Weights, embedded: Array, cues: Array | None) -> Array:
    if cues is not None:
        embedded = layers.library(embedded).concatenate([embedded, CUE_SCALE * cues], axis=-1)
    return dense(weights, "token", embedded)


def classify(weights: Weights, window: Array) -> Array:
    """Equation 5, before its softmax: from tokens (..., WINDOW, INNER) to logits (..., normal and each class).

    Of one encoder layer only the last step is wanted, so only its query is made, and keys and values never are.
    """
    xp, window = layers.library(window), window + weights["position.b"]
    last, size = window[:, -1], INNER // HEADS
    query = dense(weights, "query", last).reshape(-1, HEADS, size).swapaxes(0, 1)
    keys, values = (weights[name].reshape(INNER, HEADS, size).swapaxes(0, 1) for name in ("key.w", "value.w"))
    probes = (query @ keys.swapaxes(1, 2)).swapaxes(0, 1)  # (windows, HEADS, INNER)
    gathered = layers.softmax(probes @ window.swapaxes(1, 2) / size**0.5) @ window
    attended = xp.swapaxes(gathered.swapaxes(0, 1) @ values, 0, 1).reshape(-1, INNER)
    x = layers.normalise(last + dense(weights, "attended", attended))
    x = layers.normalise(x + dense(weights, "narrow", layers.relu(dense(weights, "widen", x))))
    return dense(weights, "out", x)


def correction(logits: Array) -> Array:
    """(..., classes). It is bounded, so that no amount of training can hide a plain incident."""
    return MOST_CORRECTION * layers.library(logits).tanh((logits[..., 1:] - logits[..., :1]) / MOST_CORRECTION)


def _by_mission(weights: Weights, name: str, x: Array) -> Array:
    looks, missions, nodes, _ = x.shape
    stacked = x.swapaxes(0, 1).reshape(missions, -1, NODE)
    return dense(weights, name, stacked).reshape(missions, looks, nodes, NODE).swapaxes(0, 1)
