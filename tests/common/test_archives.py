import pytest

from webapp.common.archives import tarfile, unpack_own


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

    with pytest.raises(tarfile.FilterError, match="outside the destination"):
        unpack_own(archive_of(tmp_path / "a.tar", *members), folder)

    assert not (tmp_path / "outside").exists()


def test_a_link_may_lead_elsewhere(tmp_path):
    members = [("file", tarfile.REGTYPE, ""), ("link", tarfile.SYMTYPE, "/elsewhere")]

    unpack_own(archive_of(tmp_path / "a.tar", *members), tmp_path / "out")

    assert (tmp_path / "out" / "file").is_file()
    assert str((tmp_path / "out" / "link").readlink()) == "/elsewhere"
