"""The encoder's looks, and the search among them.

A search reads every moment's signs, at a bit for each dimension, and then ranks the nearest by their whole vectors.
Unlike a graph index, that costs nothing to write, and loses nothing under a filter.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import cast, func, literal, select, text
from sqlalchemy.dialects.postgresql import BIT
from sqlalchemy.orm import Session

from app.store import scores
from app.store.tables import Moment, MomentVector, Source

CANDIDATES, RANKED, NEIGHBOURS_S, SHOULDER = 6000, 400, 6.0, 0.02


@dataclass(frozen=True, slots=True)
class Hit:
    best: Moment
    score: float
    start_s: float
    end_s: float


def signs(vector: NDArray[Any]) -> str:
    return ((vector > 0) + np.uint8(ord("0"))).tobytes().decode()


def add(db: Session, source: Source, encoder: str, looks: Sequence[tuple[float, NDArray[Any]]]) -> None:
    """Each look is less what all pictures share, so that its signs tell it from others."""
    rows = [
        Moment(**scores.origin(source), t_s=t_s, at=scores.clock(source, t_s), encoder=encoder, signs=signs(vector))
        for t_s, vector in looks
    ]
    db.add_all(rows)
    db.flush()
    db.add_all(MomentVector(id=row.id, vector=vector) for row, (_, vector) in zip(rows, looks, strict=True))


def nearest(db: Session, encoder: str, vector: NDArray[Any], conditions: Sequence[Any]) -> list[tuple[Moment, float]]:
    db.execute(text("SET LOCAL jit = off"))
    distance = func.hamming_distance(Moment.signs, cast(literal(signs(vector)), BIT(varying=True)))
    near = select(Moment.id).where(Moment.encoder == encoder, *conditions).order_by(distance).limit(CANDIDATES)
    against = MomentVector.vector.max_inner_product(vector).label("against")
    ids = func.array(near.scalar_subquery())  # As an array, they are looked up by index whatever the planner guesses.
    best = select(MomentVector.id, against).where(MomentVector.id == func.any(ids)).order_by(against).limit(RANKED)
    ranked = best.subquery()
    found = db.execute(
        select(Moment, ranked.c.against).join(ranked, ranked.c.id == Moment.id).order_by(ranked.c.against)
    )
    return [(moment, -negative) for moment, negative in found]


def merged(ranked: Sequence[tuple[Moment, float]], limit: int) -> list[Hit]:
    """Takes moments best first, joining each to the hits that it is near, until there would be more than `limit`."""
    hits: list[Hit] = []
    for moment, score in ranked:
        near = [
            hit
            for hit in hits
            if (hit.best.video_id, hit.best.camera_id) == (moment.video_id, moment.camera_id)
            and hit.start_s - NEIGHBOURS_S <= moment.t_s <= hit.end_s + NEIGHBOURS_S
        ]
        if near and score < near[0].score - SHOULDER:
            continue  # Else a hit would spread over all of its video.
        if near:
            times_s = [moment.t_s, *(t_s for hit in near for t_s in (hit.start_s, hit.end_s))]
            joined = replace(near[0], start_s=min(times_s), end_s=max(times_s))
            hits = [joined if hit is near[0] else hit for hit in hits if hit not in near[1:]]
        elif len(hits) == limit:
            break
        else:
            hits.append(Hit(moment, score, moment.t_s, moment.t_s))
    return hits
