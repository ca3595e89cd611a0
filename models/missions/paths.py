"""PV-VTT's Algorithm 1: the k paths through a weighted DAG with the highest total weight."""

import heapq
from collections.abc import Hashable, Mapping


def top_paths[Node: Hashable](
    edges: Mapping[Node, Mapping[Node, float]], start: Node, k: int
) -> list[tuple[float, list[Node]]]:
    """Best first. A path runs from `start` to a node that no edge leaves."""
    # The paper pops a max-heap, which would throw the best path away. A min-heap drops the worst.
    best: list[tuple[float, int, list[Node]]] = []
    found = 0

    def walk(path: list[Node], impact: float) -> None:
        nonlocal found
        onward = edges.get(path[-1], {})
        for node, weight in onward.items():
            walk([*path, node], impact + weight)
        if not onward:
            found += 1
            heapq.heappush(best, (impact, -found, path))
            if len(best) > k:
                heapq.heappop(best)

    walk([start], 0.0)
    return [(impact, path) for impact, _, path in sorted(best, reverse=True)]
