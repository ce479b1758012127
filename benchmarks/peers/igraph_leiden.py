"""The modularity of igraph's Leiden on an edge list, and of given communities: EDGES NPZ OUT."""

import json
import random
import sys
from pathlib import Path

import igraph
import numpy as np

edges, given, out = sys.argv[1:]
random.seed(0)
graph = igraph.Graph.Read_Edgelist(edges)
graph.es["weight"] = 1
graph.to_undirected(combine_edges="sum")
own = graph.community_leiden("modularity", weights="weight").membership
with np.load(given) as arrays:
    members = {"own": own, "given": arrays["community"][arrays["site"]].tolist()}
Path(out).write_text(json.dumps({k: graph.modularity(v, "weight") for k, v in members.items()}))
