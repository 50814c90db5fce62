"""Draws fold.png from the graph that a study really builds. It needs Graphviz and its package."""

from pathlib import Path

import dask
import graphviz
from dask.callbacks import Callback
from dask.utils import key_split

from die1va_dask import DIE1VAClassifier, evaluate
from die1va_dask.inputs.generated import waveform

X, y = waveform(60, 0)
needs = {}
method = DIE1VAClassifier.published(n_blocks=2, n_sets=2)
with (
    dask.config.set({"die1va.granularity": "search"}),
    Callback(start_state=lambda graph, state: needs.update(state["dependencies"])),
):
    evaluate(X, y == 0, {"published": method}, folds=2)

picture = graphviz.Digraph(
    graph_attr={"rankdir": "LR", "dpi": "110", "nodesep": "0.2"},
    node_attr={"shape": "box", "style": "rounded", "fontname": "sans-serif", "height": "0.3"},
    edge_attr={"color": "grey55", "arrowsize": "0.6"},
)
waiting, drawn = [next(key for key in needs if key_split(key) == "vote")], set()
while waiting:
    if (key := waiting.pop()) not in drawn:
        drawn.add(key)
        picture.node(key, key.partition("-")[0])
        picture.edges((need, key) for need in needs[key])
        waiting += needs[key]
Path(__file__).with_name("fold.png").write_bytes(picture.pipe("png"))
