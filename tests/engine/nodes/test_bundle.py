from tests.support.git import write_files
from webapp.rundir.job import Job, Source
from webapp.rundir.layout import BUNDLE, RunDir
from webapp.worker.scratch import Scratch
from webapp.worker.workspace import Workspace


def test_a_folder_travels_without_its_history_or_the_servers_own_data(tmp_path):
    own = ("data/secret.key", "data/playdeck.db", ".git/config")
    folder = write_files(tmp_path / "ops", dict.fromkeys(own, "") | {"bin/run": "#!/bin/sh"})
    (folder / "bin/data").symlink_to("../data")
    source = Source("ops", str(tmp_path / "cache"), folder=str(folder))
    server, node = RunDir(tmp_path / "server"), RunDir(tmp_path / "node")
    server.create(), node.create()

    packing = Job("", project=source, prepare_only=True, packed=True)
    Workspace(server, packing, Scratch(tmp_path), print).prepare()
    (server.path / BUNDLE).rename(node.path / BUNDLE)
    Workspace(node, Job("", packed=True), Scratch(tmp_path), print).prepare()

    arrived = {str(path.relative_to(node.path)) for path in node.path.rglob("*")}
    assert arrived == {"project", "project/bin", "project/bin/run"}
    assert (node.project / "bin/run").stat().st_mode & 0o100
