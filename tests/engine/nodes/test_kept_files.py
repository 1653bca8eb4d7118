import json
import os

import pytest

from tests.support.git import Repository
from tests.support.kept_files import contents, shell


@pytest.mark.slow
def test_outputs_variables_and_large_files_come_back_from_a_node(cluster, tmp_path):
    large = os.urandom(6_000_000)  # Several times what the broker may hold at once.
    tasks = [
        {"set_stats": {"data": {"by": "{{ playdeck_user }} {{ playdeck_commit }}"}}},
        shell("cp $PROJECT/large . && echo {{ token }} > $PROJECT/new.txt && false"),
    ]
    play = {"hosts": "localhost", "gather_facts": False, "tasks": tasks}
    files = {"site.yml": json.dumps([play]), "large": large, "old.txt": "old"}
    repository = Repository(tmp_path / "git", files)
    cluster.server.save("/projects/writes", git_url=repository.url)

    run = cluster.server.run(
        project="writes",
        playbook="site.yml",
        queue="far",
        keep_files="*.txt",
        secret_vars={"token": "hush-hush"},
    )

    assert (run["status"], run["outputs"]) == ("failed", {"by": f"admin {repository.commit}"})
    assert contents(run) == {"large": large, "new.txt": b"********\n"}
