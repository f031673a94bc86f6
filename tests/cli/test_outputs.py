"""What an output keeps of the file or the link that it replaces."""

import os
import shutil
import stat

import pytest
from helpers import ROWFIT, run

WORDS = ("generate", "ratings", "--users", 5, "--items", 5, "-n", 9, "-o")
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can give files to others")


def test_a_chain_of_links_is_followed_to_a_new_file(tmp_path):
    (tmp_path / "releases").mkdir()
    (tmp_path / "current").symlink_to(tmp_path / "releases/latest")
    (tmp_path / "releases/latest").symlink_to("v2")
    for _ in ("new", "replaced"):
        run(*WORDS, "current", cwd=tmp_path)
        assert (tmp_path / "current").is_symlink() and (tmp_path / "releases/latest").is_symlink()
        assert (tmp_path / "releases/v2").read_text().count("\n") >= 9
    assert sorted(os.listdir(tmp_path / "releases")) == ["latest", "v2"]


@pytest.mark.parametrize("target", ["link", "absent/file", "absent/"])
def test_a_link_that_leads_nowhere_stays(tmp_path, target):
    os.symlink(target, tmp_path / "link")
    assert "cannot write" in run(*WORDS, tmp_path / "link", status=1).err
    assert os.listdir(tmp_path) == ["link"] and os.readlink(tmp_path / "link") == target


def test_a_deleted_file_is_not_made_again(tmp_path):
    with (tmp_path / "gone").open("w") as file:
        os.unlink(file.name)
        run(*WORDS, f"/dev/fd/{file.fileno()}", pass_fds=[file.fileno()], status=1)
    assert os.listdir(tmp_path) == []


def replace(path, mode, program=(ROWFIT,)):
    path.write_text("earlier")
    os.chown(path, 1234, 5678)
    path.chmod(mode)
    run(*WORDS, path, program=program)
    about = path.stat()
    assert path.read_text() != "earlier"
    return about.st_uid, about.st_gid, stat.S_IMODE(about.st_mode)


@as_root
def test_the_owner_is_kept(tmp_path):
    assert replace(tmp_path / "file", 0o640) == (1234, 5678, 0o640)


@as_root
@pytest.mark.skipif(not shutil.which("setpriv"), reason="it needs setpriv")
def test_without_the_right_to_give_files_away(tmp_path):
    """A member keeps the group. Another group gains nothing."""
    plain = ("setpriv", "--bounding-set=-chown", "--inh-caps=-chown")
    assert replace(tmp_path / "file", 0o664, (*plain, "--groups=5678", ROWFIT)) == (0, 5678, 0o664)
    assert replace(tmp_path / "file", 0o664, (*plain, "--clear-groups", ROWFIT)) == (0, os.getegid(), 0o644)
