import io
import zlib

import numpy as np
import pytest

from fastembed.formats import native
from fastembed.similarities import UsearchIndexer

HEADER = 8 + 200 * 17 * 4
LEVELS = HEADER + 104
NODES = LEVELS + 2 * 200


@pytest.fixture
def contents(wv):
    return UsearchIndexer(wv, connectivity=2, workers=1)._to_contents()


def load_changed(contents, place, data):
    graph = contents.arrays["graph"].copy()
    graph[place : place + len(data)] = list(data)
    settings = contents.settings | {"crc32": zlib.crc32(graph.data)}
    changed = native.Contents(contents.kind, settings, contents.arrays | {"graph": graph})
    native.save(stream := io.BytesIO(), changed)
    return UsearchIndexer.load(io.BytesIO(stream.getvalue()))


@pytest.mark.parametrize(
    ("place", "number", "part"),
    [
        (0, 201, "size"),
        (8, 0x7FC00000, "vectors"),
        (HEADER + 33, 18, "header"),  # the width
        (HEADER + 72, 2**31, "header"),  # the links of each node
        (HEADER + 88, 99, "levels"),  # the top level
        (HEADER + 96, 200, "levels"),  # the first node of a search
        (LEVELS, 2**32 - 1, "levels"),
        (NODES, 200, "keys"),
        (NODES + 10, 5, "links"),  # a list's length
        (NODES + 14, 200, "links"),
    ],
)
def test_a_graph_out_of_bounds_is_refused_despite_its_checksum(contents, place, number, part):
    with pytest.raises(ValueError, match=f"damaged.*its {part}"):
        load_changed(contents, place, number.to_bytes(4, "little"))


def test_a_link_to_a_node_without_that_level_is_refused(contents):
    graph = contents.arrays["graph"]
    levels = graph[LEVELS:NODES].view("<i2")
    high, low = np.flatnonzero(levels > 0)[0], np.flatnonzero(levels == 0)[0]
    second_list = NODES + 30 * high + 30  # the nodes before it have one list, and take 30 bytes
    with pytest.raises(ValueError, match="its links"):
        load_changed(contents, second_list, np.array([1, low], "<u4").tobytes())


def test_a_sound_graph_answers_as_it_did(contents, wv):
    found = load_changed(contents, 0, b"").most_similar(wv["w3"], 5)
    assert found == UsearchIndexer(wv, connectivity=2, workers=1).most_similar(wv["w3"], 5)
