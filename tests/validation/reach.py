"""How many degree classes of small graphs the reciprocal chain fails to cover, found by running it on each."""

from tests.nulls.test_chain import classes, visited


def main():
    for nodes in (4, 5):
        groups = classes(nodes, "reciprocal")
        split = 0
        for group in groups:
            # The second try is long enough to rule out bad luck.
            split += all(
                len({graph.tobytes() for graph in visited(group[0], "reciprocal", tries * len(group))}) < len(group)
                for tries in (30, 1000)
            )
        print(f"{nodes} nodes: {split:,} of the {len(groups):,} classes with several graphs fall apart")


if __name__ == "__main__":
    main()
