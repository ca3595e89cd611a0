"""A trained model, bound to today's graphs and ready to score. Live frames and whole datasets go the same way."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from models.arrays import Floats
from models.datasets.labels import ANOMALY
from models.heads import forest, layers, missiongnn, mlp, rtfm
from models.heads.file import HeadFile
from models.heads.manifest import Manifest
from models.heads.missiongnn import Wiring
from models.heads.steps import Steps, windows
from models.missions.graph import Graph

AT_ONCE = 512


class Head:
    def __init__(self, file: HeadFile, graphs: Mapping[str, Graph]) -> None:
        self.file, self.manifest, self.graphs = file, file.manifest, graphs
        self.reads_moments = self.manifest.kind == "missiongnn"  # The others change their mind only at a look.
        self.window = {"missiongnn": missiongnn.WINDOW, "rtfm": rtfm.WINDOW}.get(self.manifest.kind, 1)
        if self.reads_moments:
            self.wiring = wiring(self.manifest, graphs)

    def embed(self, looks: Floats) -> Floats:
        """What is worth keeping of each look, in place of the look itself."""
        if not self.reads_moments:
            return looks
        parts = np.array_split(looks, -(-len(looks) // AT_ONCE))
        return np.concatenate([missiongnn.embed(self.file.weights, self.wiring, part) for part in parts])

    def logits_of(self, steps: Steps) -> dict[str, Floats]:
        return self.logits(replace(steps, looks=self.embed(steps.looks)))

    def logits(self, steps: Steps, first: int = 0) -> dict[str, Floats]:
        """Each class's logit at each step from `first` on. The looks in `steps` have been through `embed`."""
        ends = np.arange(first, len(steps.look_of))
        raw = np.concatenate([self._raw(steps, ends[at : at + AT_ONCE]) for at in range(0, len(ends), AT_ONCE)])
        manifest = self.manifest
        untrained = dict(zip(steps.missions, steps.logits[first:, :, 0].T, strict=True))
        if manifest.corrects:
            added = zip(
                manifest.classes, manifest.strength * (missiongnn.correction(raw).T + manifest.offset), strict=True
            )
            return untrained | {name: untrained[name] + each for name, each in added if name in untrained}
        # The likeliest class gets the odds that anything is wrong, which is the paper's score.
        top = raw[:, 1:].max(axis=1, keepdims=True)
        alarm = np.logaddexp.reduce(raw[:, 1:], axis=1) - raw[:, 0] + manifest.offset
        taught = dict(zip(manifest.classes, alarm + (raw[:, 1:] - top).T, strict=True))
        known = [name for name in manifest.missions if name in untrained]
        if not known:
            return untrained | taught
        # What the head cannot name, the untrained graphs do: by their order, and beneath the head's own verdict.
        lead, unnamed = np.max([untrained[name] for name in known], axis=0), taught.pop(ANOMALY, alarm - 2)
        ranked = {name: untrained[name] - lead + unnamed for name in known}
        return untrained | ranked | {name: np.maximum(each, ranked.get(name, each)) for name, each in taught.items()}

    def _raw(self, steps: Steps, ends: NDArray[Any]) -> Floats:
        """(ends, normal and each class)"""
        weights, kind = self.file.weights, self.manifest.kind
        if self.reads_moments:
            start = max(0, ends[0] + 1 - self.window)
            part = slice(start, ends[-1] + 1)
            extra = cues(self.manifest, steps, part) if self.manifest.corrects else None
            tokens = missiongnn.tokens(weights, steps.looks[steps.look_of[part]], extra)
            return np.asarray(missiongnn.classify(weights, tokens[windows(ends - start, self.window)]))
        start = max(0, steps.look_of[ends[0]] + 1 - self.window)
        looks = steps.looks[start : steps.look_of[ends[-1]] + 1]
        if kind == "rtfm":
            raw = np.outer(
                rtfm.classify(weights, rtfm.temporal(weights, layers.standardise(weights, looks))),
                np.array([0, 1], np.float32),
            )
        else:
            raw = mlp.classify(weights, looks) if kind == "mlp" else forest.classify(weights, looks)
        return np.asarray(raw[steps.look_of[ends] - start], np.float32)


def wiring(manifest: Manifest, graphs: Mapping[str, Graph]) -> Wiring:
    width = next(iter(graphs.values())).path_vectors.shape[1]
    return Wiring.of([graphs.get(name) for name in manifest.missions], width)


def cues(manifest: Manifest, steps: Steps, part: slice = slice(None)) -> Floats:
    logits = steps.logits_of(manifest.missions, part)
    return np.concatenate([logits.reshape(len(logits), -1) + 2, 2 * steps.motion[part]], axis=1)
