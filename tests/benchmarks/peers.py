"""Times one peer on one network. Runs in the peers' own environment: peers.py NAME NETWORK.npz"""

import json
import sys
import time

import numpy as np


def numetris(links):
    from NuMeTriS import Graph

    def analyse(model, samples):
        start = time.perf_counter()
        graph = Graph(adjacency=weight)
        graph.solver(model=model)
        graph.numerical_triadic_zscores(n_ensemble=samples)
        return time.perf_counter() - start

    weight = np.zeros((links["nodes"], links["nodes"]))
    weight[links["source"], links["target"]] = links["weight"]
    seconds = {}
    for name, model in (("directed", "DBCM+CReMa"), ("reciprocal", "RBCM+CRWCM")):
        analyse(model, 3)  # compiles, which is not what is being timed
        seconds[name] = analyse(model, 500)
    return seconds


def igraph(links):
    from igraph import Graph

    graph = Graph(n=int(links["nodes"]), edges=np.column_stack([links["source"], links["target"]]), directed=True)
    seconds = []
    while sum(seconds) < 1:
        start = time.perf_counter()
        census = graph.triad_census()
        seconds.append(time.perf_counter() - start)
    return {"seconds": min(seconds), "census": {code: census[code] for code in links["codes"].tolist()}}


def graph_tool(links):
    """Seconds for one rewired and counted network, on one core."""
    from graph_tool import Graph, openmp_set_num_threads
    from graph_tool.clustering import motif_significance

    openmp_set_num_threads(1)
    graph, samples = Graph(directed=True), 50
    graph.add_edge_list(np.column_stack([links["source"], links["target"]]))
    start = time.perf_counter()
    motif_significance(graph, 3, n_shuffles=samples)
    return (time.perf_counter() - start) / (samples + 1)


if __name__ == "__main__":
    print(
        json.dumps(
            {"numetris": numetris, "igraph": igraph, "graph-tool": graph_tool}[sys.argv[1]](np.load(sys.argv[2]))
        )
    )
