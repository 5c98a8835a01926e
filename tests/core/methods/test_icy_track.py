"""The icy track must meet the premises of CMAX++'s guarantee, or its table says nothing about the method."""

import numpy as np

from benchmarks.cmax import icy_track


def test_the_model_is_optimistic_and_the_ice_has_no_dead_end():
    track = icy_track.IcyTrack(seed=0)
    states = np.ndindex(icy_track.SIZE, icy_track.SIZE, icy_track.HEADINGS)
    successors = {}
    for state in filter(icy_track.is_valid, states):
        edges = icy_track.modelled_edges(state)
        actual = [track.step(state, edge.action) for edge in edges]
        if actual != [edge.successor for edge in edges]:
            successors[state] = set(actual)
            for edge, end in zip(edges, actual, strict=True):
                assert end == state or any(each.successor == end and each.cost <= edge.cost for each in edges)

    trapped = set(successors)
    assert trapped
    while freed := {state for state in trapped if not successors[state] <= trapped}:
        trapped -= freed
    assert not trapped
