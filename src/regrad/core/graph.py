"""The support graph: which object rests on which."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

Edge = tuple[int, int]
"""(upper, lower): the upper object rests on the lower. REGRAD calls the lower one the parent."""

EDGE_THRESHOLD = 0.5


@dataclass(frozen=True)
class SupportGraph:
    """Two objects may rest on each other, so the graph can have cycles."""

    probabilities: Mapping[Edge, float]
    """Pairs that are absent have probability zero."""

    @classmethod
    def certain(cls, edges: Iterable[Edge]) -> "SupportGraph":
        return cls(dict.fromkeys(edges, 1.0))

    @cached_property
    def edges(self) -> set[Edge]:
        return {edge for edge, probability in self.probabilities.items() if probability >= EDGE_THRESHOLD}

    def rests_on(self, upper: int) -> list[int]:
        return sorted(lower for other, lower in self.edges if other == upper)

    def above(self, target: int) -> set[int]:
        """Everything that rests on the target, directly or through others."""
        found, frontier = {target}, {target}
        while frontier:
            frontier = {upper for lower in frontier for upper in self._uppers.get(lower, ())} - found
            found |= frontier
        return found - {target}

    @cached_property
    def _uppers(self) -> dict[int, list[int]]:
        uppers = defaultdict[int, list[int]](list)
        for upper, lower in self.edges:
            uppers[lower].append(upper)
        return uppers

    def heeding(self, probability: float) -> "SupportGraph":
        """The graph whose edges are the pairs of at least this probability."""
        return SupportGraph.certain(edge for edge, p in self.probabilities.items() if p >= probability)

    def likely(self) -> "SupportGraph":
        """Without the pairs that are not edges."""
        return SupportGraph({edge: self.probabilities[edge] for edge in self.edges})

    def free(self, ids: Iterable[int]) -> list[int]:
        """The objects that carry nothing, except what they rest on in turn."""
        return [i for i in dict.fromkeys(ids) if all(i in self.above(other) for other in self.above(i))]

    def load(self, lower: int) -> float:
        """The expected number of objects that rest directly on this one."""
        return self._loads.get(lower, 0.0)

    @cached_property
    def _loads(self) -> dict[int, float]:
        loads = defaultdict[int, float](float)
        for (_, lower), probability in self.probabilities.items():
            loads[lower] += probability
        return loads

    def without(self, removed: int) -> "SupportGraph":
        return SupportGraph({edge: p for edge, p in self.probabilities.items() if removed not in edge})

    def order(self, ids: Iterable[int], height: Callable[[int], float]) -> list[int]:
        """Safest to remove first: free objects, the least loaded of those, then the highest."""
        graph, remaining, order = self, set(ids), []
        while remaining:
            ranking = sorted((round(graph.load(i), 1), -height(i), i) for i in remaining)
            first = next(i for _, _, i in ranking if graph.free([i]))
            order.append(first)
            remaining.remove(first)
            graph = graph.without(first)
        return order
