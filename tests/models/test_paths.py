import dataclasses
import itertools

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from models.missions.graph import normal_level
from models.missions.paths import top_paths
from tests.support import videos

NODES = 7
PAIRS = list(itertools.combinations(range(NODES), 2))


@given(st.dictionaries(st.sampled_from(PAIRS), st.integers(-9, 9)), st.integers(1, 6))
def test_search_agrees_with_brute_force(weights, k):
    edges = {a: {b: weight for (source, b), weight in weights.items() if source == a} for a in range(NODES)}
    subsets = ([0, *rest] for size in range(NODES) for rest in itertools.combinations(range(1, NODES), size))
    every = {
        tuple(path): sum(weights[pair] for pair in itertools.pairwise(path))
        for path in subsets
        if not edges[path[-1]] and all(pair in weights for pair in itertools.pairwise(path))
    }
    found = top_paths(edges, 0, k)
    assert [impact for impact, _ in found] == sorted(every.values(), reverse=True)[:k]
    assert all(every[tuple(path)] == impact for impact, path in found)
    assert len({tuple(path) for _, path in found}) == len(found)


@pytest.fixture(scope="module")
def seen(models, footage):
    def vectors(name, from_s):
        pictures = videos.pictures(footage / "incidents" / name, from_s, from_s + 5, every=30)
        return [models.encoder.look(cv2.resize(each, (224, 224))).whole for each in pictures]

    return {"fire": vectors("Arson016.mp4", 42), "fighting": vectors("Fighting033.mp4", 21)}


def test_paths_differ_between_a_fire_and_a_fight_even_on_one_graph(models, seen):
    for name in seen:
        graph = models.mission.graphs[name]
        fire, fight = ([path.nodes for path in graph.reasoning_paths(each[0], 3, "signed")] for each in seen.values())
        assert fire != fight


def test_fire_in_a_bus_is_not_explained_as_a_wildfire(models, seen):
    for frame in seen["fire"]:
        assert models.mission.graphs["fire"].reasoning_paths(frame, 1, "signed")[0].nodes[0] != "a wildfire"


@pytest.mark.parametrize("name", ["fire", "fighting"])
def test_removing_the_top_path_lowers_the_score_more_than_removing_any_other(models, seen, name):
    graph = models.mission.graphs[name]
    for frame in seen[name]:
        normal = normal_level(graph.vocabulary, frame)
        without = [
            dataclasses.replace(graph, path_vectors=np.delete(graph.path_vectors, index, axis=0)).evidence(
                frame, normal
            )
            for index in range(len(graph.links))
        ]
        [top] = graph.reasoning_paths(frame, 1, "signed")
        lowest = without[graph.links.index(tuple(top.nodes))]
        assert lowest == min(without)
        assert lowest < min(np.mean(without), graph.evidence(frame, normal))


@pytest.mark.parametrize("weights", ["signed", "norm"])
def test_impacts_are_falling_shares_of_one(models, seen, weights):
    graph = models.mission.graphs["fire"]
    paths = graph.reasoning_paths(seen["fire"][0], 99, weights)
    impacts = [path.impact for path in paths]
    assert sorted(tuple(path.nodes) for path in paths) == sorted(graph.links)
    assert impacts == sorted(impacts, reverse=True)
    assert sum(impacts) == pytest.approx(1, abs=1e-4)


def test_norms_cannot_tell_evidence_for_from_evidence_against_but_signed_weights_can(models, seen):
    graph, frame = models.mission.graphs["fire"], seen["fire"][0]
    assert graph.reasoning_paths(frame, 3, "norm") == graph.reasoning_paths(-frame, 3, "norm")
    assert graph.reasoning_paths(frame, 1, "signed")[0].nodes == graph.reasoning_paths(-frame, 99, "signed")[-1].nodes
