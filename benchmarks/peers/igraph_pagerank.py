"""igraph's PageRank of an edge list: EDGES NODES OUT.npz."""

import sys
import time

import igraph
import numpy as np

edges, nodes, out = sys.argv[1:]
graph = igraph.Graph.Read_Edgelist(edges)
graph.add_vertices(int(nodes) - graph.vcount())
started = time.perf_counter()
scores = graph.pagerank()
np.savez(out, seconds=time.perf_counter() - started, scores=scores)
