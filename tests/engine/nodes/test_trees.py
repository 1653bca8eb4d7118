from tests.support.client import expect
from tests.support.trees import SAYS, archive, link, send, start_tree


def test_a_tree_goes_to_a_node_unchanged(cluster):
    tree = archive({"ops/site.yml": SAYS, "shared/word": "far"}, link("ops/word", "../shared/word"))
    fields = {"queue": "far", "tree_directory": "ops"}

    found = expect(send(cluster.server, tree, "/runs/preview", **fields), 200)
    run = start_tree(cluster.server, tree, **fields).wait()

    assert found["tasks"] == ["debug"]
    assert f"Running on node {cluster.node.name}" in run.log()
    assert run.returned("msg") == run.rerun().returned("msg") == ["far"]
