import io
import os
import shutil
import tarfile

import pytest

from playdeck.cli.tree.listing import list_folder
from playdeck.cli.tree.sending import pack
from playdeck.errors import Refused
from tests.support.git import Repository, write_files

LIMITS = {"body_bytes": 50_000, "unpacked_bytes": 200_000, "entries": 20}


def test_in_git_it_is_what_git_tracks_or_would(tmp_path):
    names = ("same", "edited", "gone", "was/a/folder", ".hidden", "é b\nc")
    repository = Repository(tmp_path / "ops", dict.fromkeys(names, "1") | {".gitignore": "*.key"})
    repository.add_submodule("vendor", Repository(tmp_path / "lib", {"in": "", ".gitignore": "no"}))
    root = repository.work
    shutil.rmtree(root / "was")
    (root / "was").symlink_to("new")
    more = {"new/a/folder": "", "a.key": "", "vendor/fresh": "", "vendor/no": ""}
    write_files(root, {"edited": "2", "gone": None} | more)

    found = list_folder(root)

    assert found.paths == {
        *("same", "edited", ".hidden", "é b\nc", ".gitignore", ".gitmodules", "was"),
        *("new/a/folder", "vendor/in", "vendor/.gitignore", "vendor/fresh"),
    }
    assert found.commit == repository.commit
    assert found.changes == {
        **dict.fromkeys(("edited", "vendor"), "modified"),
        **dict.fromkeys(("gone", "was/a/folder"), "deleted"),
        **dict.fromkeys(("was", "new/a/folder", "vendor/fresh"), "added"),
    }


def test_a_folder_of_a_repository_is_sent_alone(tmp_path):
    files = {"app/a": "1", "ops/a": "1", ".gitignore": "*.key\nscratch/"}
    root = Repository(tmp_path / "all", files).work
    write_files(root, {"app/a": "2", "ops/a": "2", "ops/a.key": "", "scratch/b": ""})

    part, ignored = list_folder(root / "ops"), list_folder(root / "scratch")

    assert (part.paths, part.changes) == ({"a"}, {"a": "modified"})
    assert (ignored.paths, ignored.commit) == ({"b"}, None)


def test_a_repository_with_no_commit_has_no_base(tmp_path):
    root = write_files(Repository(tmp_path / "new").work, {"a": "", ".gitignore": "b", "b": ""})

    found = list_folder(root)

    assert (found.paths, found.commit) == ({"a", ".gitignore"}, None)


def test_a_repository_that_git_cannot_read_is_not_sent_whole(tmp_path):
    write_files(tmp_path, {".git": "gitdir: nowhere", "secret.key": ""})

    with pytest.raises(Refused, match="git cannot list"):
        list_folder(tmp_path)


def test_outside_git_it_is_all_but_hidden_files(tmp_path):
    write_files(tmp_path, {"d/run": "#!/bin/sh", "d/.env": "", ".venv/x": ""})
    (tmp_path / "empty").mkdir()
    (tmp_path / "d/link").symlink_to(tmp_path / "d/run")
    os.mkfifo(tmp_path / "pipe")

    packed = pack(list_folder(tmp_path), LIMITS)

    with tarfile.open(fileobj=io.BytesIO(packed.archive)) as tar:
        assert tar.getnames() == ["d/link", "d/run", "empty"]
        assert (tar.getmember("d/link").linkname, tar.getmember("d/run").mode) == ("run", 0o755)


@pytest.mark.parametrize(
    ("files", "said"),
    [
        ({"iso": bytes(300_000), "a": "1"}, r"TREE_BYTES.*\n +293.0 kB  iso\n +1 bytes  a"),
        ({"noise": os.urandom(150_000)}, r"BODY_BYTES.*\n.* noise"),
        ({f"many/{n}": "" for n in range(20)}, r"21 files.*TREE_FILES.*\n +21  many"),
        ({".env": ""}, "no file to send"),
    ],
)
def test_a_tree_that_the_server_would_refuse_names_what_is_at_fault(tmp_path, files, said):
    with pytest.raises(Refused, match=said):
        pack(list_folder(write_files(tmp_path, files)), LIMITS)


def test_a_link_that_leads_outside_is_refused(tmp_path):
    (tmp_path / "roles").symlink_to("../elsewhere")

    with pytest.raises(Refused, match="The link roles leads outside"):
        pack(list_folder(tmp_path), LIMITS)
