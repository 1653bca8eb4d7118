import subprocess
import tarfile

import pytest

from tests.support.machine import ROOT, lacking
from webapp.common.archives import unpack_own

SYSTEM_PYTHON = "/usr/bin/python3"


def archive_of(path, *members):
    with tarfile.open(path, "w") as archive:
        for name, kind, target in members:
            member = tarfile.TarInfo(name)
            member.type, member.linkname = kind, target
            archive.addfile(member)
    return path


@pytest.mark.parametrize(
    "members",
    [
        [("../outside", tarfile.REGTYPE, "")],
        [("up", tarfile.SYMTYPE, ".."), ("up/outside", tarfile.REGTYPE, "")],
        [("copy", tarfile.LNKTYPE, "../a.tar")],
    ],
)
def test_nothing_leads_outside_the_folder(tmp_path, members):
    (folder := tmp_path / "folder").mkdir()

    with pytest.raises(tarfile.ReadError, match="leads outside"):
        unpack_own(archive_of(tmp_path / "a.tar", *members), folder)

    assert not (tmp_path / "outside").exists()


def test_the_systems_python_unpacks_files_and_links_to_elsewhere(tmp_path):
    if subprocess.run(f"{SYSTEM_PYTHON} -c 'from enum import StrEnum'", shell=True).returncode:
        lacking(f"{SYSTEM_PYTHON} is not Python 3.11 or newer")
    members = [("file", tarfile.REGTYPE, ""), ("link", tarfile.SYMTYPE, "/elsewhere")]
    script = (
        "import sys, pathlib, webapp.common.archives as a;"
        "a.unpack_own(*map(pathlib.Path, sys.argv[1:]))"
    )
    source = archive_of(tmp_path / "a.tar", *members)

    subprocess.run([SYSTEM_PYTHON, "-Bc", script, source, tmp_path / "out"], cwd=ROOT, check=True)

    assert (tmp_path / "out" / "file").is_file()
    assert str((tmp_path / "out" / "link").readlink()) == "/elsewhere"
