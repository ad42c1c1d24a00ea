import pandas as pd
import pytest

from triads_cli.errors import InputError
from triads_cli.ingest.known import read_groups, read_pairs, read_places
from triads_cli.ingest.spec import TableSpec

NODES = ["01", "NA", "b"]


@pytest.mark.parametrize("header", ["node,group", "Firm,Region", "node,state"])
def test_groups(save, header):
    assert read_groups(save(f"{header}\nb,y\nextra,\nNA,x\n01,y\n"), NODES).tolist() == [1, 0, 1]


def test_places(save):
    content = "Node;lon;lat\nb;\u22123,5;40\n01;0;0\nNA;17;-22,25\nextra;999;999\n"
    assert read_places(save(content), NODES).tolist() == [[0, 0], [-22.25, 17], [40, -3.5]]
    spec = TableSpec(columns={"latitude": "y", "longitude": "x"})
    assert read_places(pd.DataFrame({"node": ["b"], "x": [1], "y": [2]}), ["b"], spec).tolist() == [[2, 1]]


def test_pairs(save):
    pairs = read_pairs(save("source,target,value\nb,01,-2\n01,NA,0\nb,b,1\nb,extra,1\n"), NODES)
    assert [array.tolist() for array in pairs] == [[0, 2], [1, 0], [0, -2]]


@pytest.mark.parametrize(
    ("read", "content", "words"),
    [
        (read_groups, "node,group\n01,x\nNA,x\n", 'lacks these nodes of the flows: "b"'),
        (read_groups, "node,group\n1,x\nNA,x\nb,x\n", 'write "01" for "1"'),
        (read_groups, "node,group\n01,x\nNA,x\nb,x\nNA,y\n", 'row 5 repeats the node "NA"'),
        (read_groups, "node,group\n01,x\nNA,\nb,x\n", 'row 3: the group of "NA" is missing'),
        (read_groups, "node,group\n01,x\nNA,X\nb,x\n", "letter case"),
        (read_groups, "01,x\nNA,x\nb,x\n", "looks like data"),
        (read_places, "node,latitude,longitude\n01,1,1\nNA,91,1\nb,1,1\n", "row 3: the latitude 91"),
        (read_places, "node,latitude,longitude\n01,1,1\nNA,1,1\nb,1,east\n", "row 4: the longitude"),
        (read_places, "node,x,y\n01,1,1\n", r"under \[given_places\]"),
        (read_pairs, "source,target,value\n01,NA,1\n", '"b"'),
        (read_pairs, "source,target,value\n01,NA,1\nb,NA,1\n01,B,1\n", 'write "b" for "B"'),
        (read_pairs, "source,target,value\n01,NA,1\nb,NA,1\n01,NA,1\n", 'row 4 repeats the pair "01" to "NA"'),
    ],
)
def test_refusals(save, read, content, words):
    with pytest.raises(InputError, match=words):
        read(save(content), NODES)
