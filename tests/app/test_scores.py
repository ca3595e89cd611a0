import csv
import io
import itertools

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from app.store.series import Gap, Series, first, thin
from app.store.shapes import ScoresOut, scores_csv

chunked = st.lists(st.lists(st.floats(0, 1), max_size=30), min_size=1, max_size=8)


def parts_of(chunks):
    times = itertools.count()
    rows = [np.array([[next(times), score, score / 2, score] for score in chunk]).reshape(-1, 4) for chunk in chunks]
    return [Series("model", 0.5, ["fire"], ["mission"], each, []) for each in rows]


@given(chunked, st.integers(1, 20))
def test_thinning_keeps_the_peak_of_every_stretch_however_it_was_chunked(chunks, points):
    whole = [score for chunk in chunks for score in chunk]
    thinned, at_once = (ScoresOut.of(thin(parts_of(each), 0, len(whole), points)) for each in (chunks, [whole]))
    assert thinned == at_once
    assert len(thinned.t) <= points
    assert thinned.t == sorted(set(thinned.t))
    assert max(thinned.score, default=None) == max(whole, default=None)
    assert thinned.score == [whole[int(t)] for t in thinned.t]


@given(chunked, st.integers(1, 50))
def test_a_page_ends_where_the_next_begins(chunks, points):
    total = sum(map(len, chunks))
    page = ScoresOut.of(*first(parts_of(chunks), points))
    assert page.t == list(range(min(points, total)))
    assert page.next_from == (points if total > points else None)


def test_gap_across_chunks_is_one_gap_even_when_thinned():
    first, second = parts_of([[0.1] * 5, [0.1] * 5])
    first.gaps.append(Gap(2, 4, "damaged"))
    second.gaps.append(Gap(4, 6, "damaged"))
    out = ScoresOut.of(thin([first, second], 0, 9, 1)).model_dump(by_alias=True)
    assert out["gaps"] == [{"from": 2, "to": 6, "reason": "damaged"}]
    rows = csv.DictReader(io.StringIO("".join(scores_csv([first, second]))))
    assert [float(row["t"]) for row in rows if row["gap"]] == [3, 4, 5, 6]
