"""Searching a graph whose edges each exist for some time."""

import math
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

N = TypeVar("N", bound=Hashable)
L = TypeVar("L")


class Span(NamedTuple):
    """From `start`, and until just before `end`."""

    start: float = -math.inf
    end: float = math.inf

    def __bool__(self) -> bool:
        return self.start < self.end

    def __and__(self, other: "Span") -> "Span":
        return Span(max(self.start, other.start), min(self.end, other.end))


def without(span: Span, others: Iterable[Span]) -> list[Span]:
    rest = [span] * bool(span)
    for other in others:
        rest = [
            part for each in rest for part in (each & Span(end=other.start), each & Span(start=other.end)) if part
        ]
    return rest


def claim(covered: list[Span], span: Span) -> list[Span]:
    """The parts of `span` that were not covered. From now on they are."""
    if new := without(span, covered):
        touching = [span, *(each for each in covered if each.start <= span.end and span.start <= each.end)]
        whole = Span(min(each.start for each in touching), max(each.end for each in touching))
        covered[:] = [*(each for each in covered if each not in touching), whole]
    return new


@dataclass(slots=True)
class Step(Generic[N, L]):
    """An edge, or the end of a path of them."""

    node: N
    span: Span
    label: L
    before: "Step[N, L] | None" = None

    @property
    def labels(self) -> list[L]:
        """From this end of the path to where the search began."""
        labels, step = [], self
        while step.before:
            labels.append(step.label)
            step = step.before
        return [*labels, step.label]


def search(starts: Iterable[Step[N, L]], edges: Callable[[N], Iterable[Step[N, L]]]) -> Iterator[Step[N, L]]:
    """For each node and moment, one shortest path. No moment of a node is visited twice, so cycles cost nothing."""
    covered: dict[N, list[Span]] = defaultdict(list)
    queue: deque[Step[N, L]] = deque()

    def visit(step: Step[N, L], within: Span, before: Step[N, L] | None) -> None:
        queue.extend(
            Step(step.node, each, step.label, before) for each in claim(covered[step.node], step.span & within)
        )

    for start in starts:
        visit(start, Span(), None)
    while queue:
        yield (step := queue.popleft())
        for edge in edges(step.node):
            visit(edge, step.span, step)
