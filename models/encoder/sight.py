"""What the encoder has seen of one view, so that it need encode again only the patches that have changed.

A fixed camera's picture is mostly what it was a second ago. Those patches keep their keys and values in every block,
and the changed ones attend to them.
"""

from dataclasses import dataclass, field
from typing import Annotated

import cv2
import numpy as np
from pydantic import Field

from models.arrays import Halves, Pixels, Places

CHANGED_LEVELS, GRAIN = 11.0, 4  # Patches are compared in squares of GRAIN pixels, which averages out noise.
LEAST_PATCHES, MOST_SHARE, ALL_FROM_SHARE = 4, 0.36, 0.8
MOST_GLANCES = 30  # Kept patches know nothing of later ones, so all are encoded again after this many.


@dataclass(frozen=True, slots=True)
class Glance:
    places: Places  # (n,): row by row
    patches: Pixels  # (n, patch × patch × 3)


@dataclass(slots=True)
class Sight:
    glances: list[Glance] = field(default_factory=list)  # The first has every patch.
    # (2 × blocks, tokens, width). It is too large to store, and the glances give it again exactly.
    kept: Annotated[Halves | None, Field(exclude=True)] = None

    def glance(self, rgb: Pixels, patch: int) -> Glance:
        """Chooses what to encode of this picture, and notes it."""
        grid = len(rgb) // patch
        patches = rgb.reshape(grid, patch, grid, -1).swapaxes(1, 2).reshape(grid * grid, -1)
        places = self._changed(patches, patch)
        if len(places) == len(patches):
            self.glances = []
        self.glances.append(Glance(places, patches[places]))
        return self.glances[-1]

    def _changed(self, patches: Pixels, patch: int) -> Places:
        every = np.arange(len(patches))
        if not 0 < len(self.glances) < MOST_GLANCES:
            return every
        seen = np.empty_like(patches)
        for glance in self.glances:
            seen[glance.places] = glance.patches
        difference = (patches.astype(np.float32) - seen).reshape(-1, patch, 3)
        coarse = cv2.resize(difference, (GRAIN, GRAIN * len(patches)), interpolation=cv2.INTER_AREA)
        change = np.sqrt(np.square(coarse).reshape(len(patches), -1).mean(axis=1))
        count = int((change > CHANGED_LEVELS).sum())
        if count >= ALL_FROM_SHARE * len(patches):
            return every
        return np.argsort(-change)[: min(max(count, LEAST_PATCHES), int(MOST_SHARE * len(patches)))]
