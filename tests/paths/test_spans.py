from random import Random

import pytest

from idwarden.paths.spans import Span, Step, search

_MOMENTS = [each + 0.5 for each in range(12)]


def reachable(edges, moment):
    found = [0]
    for node in found:
        found += {each.node for each in edges[node] if each.span.start <= moment < each.span.end} - {*found}
    return sorted(found)


@pytest.mark.parametrize("seed", range(50))
def test_one_search_of_a_period_gives_each_moments_nodes_once_even_with_cycles(seed):
    random = Random(seed)
    edges = {
        node: [Step(random.randrange(8), Span(*sorted(random.sample(range(13), 2))), None) for _ in range(4)]
        for node in range(8)
    }
    steps = [*search([Step(0, Span(0, 12), None)], edges.__getitem__)]
    for moment in _MOMENTS:
        assert sorted(each.node for each in steps if each.span.start <= moment < each.span.end) == reachable(
            edges, moment
        )
