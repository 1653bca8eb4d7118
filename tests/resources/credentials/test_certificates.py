import re
import textwrap

import pytest

from tests.support.client import expect
from tests.support.git import Repository
from tests.support.sshd import USER, Sshd, make_key, sign
from tests.support.users import PASSWORD, new_user
from tests.support.visitor import Visitor
from webapp.common.masking import MASK

EXPIRED = ("-V", "20200101Z:20200102Z")
ECHO = {"hosts": "all", "module": "raw", "args": "echo in"}


def signed(sshd, path, *options, kind="ed25519"):
    return {
        "ssh_key": make_key(path, kind),
        "ssh_certificate": sign(sshd.authority, path, *options),
    }


def test_a_certificate_logs_in_however_it_is_given(server, sshd, tmp_path):
    keys = server.instance / "keys"
    rsa, plain = signed(sshd, tmp_path / "rsa", kind="rsa"), signed(sshd, tmp_path / "plain")
    wrapped = textwrap.indent(
        textwrap.fill(rsa["ssh_certificate"], 70, break_on_hyphens=False), "  "
    )
    signed(sshd, keys / "signed", kind="ecdsa")
    (keys / "utf16.pub").write_text(plain["ssh_certificate"], "utf-16", newline="\r\n")
    from_store = {"lookup": "file", "terms": [str(tmp_path / "plain-cert.pub")]}
    server.save("/credentials/unsigned", ssh_key=plain["ssh_key"])
    server.save("/credentials/signed", **plain)
    expired = plain | {"ssh_certificate": sign(sshd.authority, tmp_path / "rsa", *EXPIRED)}
    (keys / "stale").write_text(sshd.key)
    (keys / "stale-cert.pub").write_text(plain["ssh_certificate"])
    with Sshd(tmp_path / "gateway") as gateway:
        jump = {"ansible_ssh_common_args": f"-J {USER}@127.0.0.1:{gateway.port}"}
        logins = {
            "pasted": rsa | {"ssh_certificate": "\ufeff" + wrapped.replace("\n", "\r\n")},
            "by-path": plain | {"ssh_certificate": "utf16.pub"},
            "beside": {"ssh_key": "signed"},
            "stale-beside": {"ssh_key": "stale"},
            "from-store": {"credential": ["unsigned", {"ssh_certificate": from_store}]},
            "other-key": {"credential": "signed", "ssh_key": sshd.key},
            "jumping": plain | jump,
            "expired": expired | {"ssh_key": rsa["ssh_key"]},
        }
        run = server.run(
            **ECHO,
            inventory=[sshd.host(name, **login) for name, login in logins.items()],
            credential=signed(gateway, tmp_path / "for-gateway"),
        )

    statuses = {each["host"]: each["status"] for each in run.results()}
    assert statuses == dict.fromkeys(logins, "changed") | {"expired": "unreachable"}
    log = " ".join(run.log().split())
    assert log.count('certificate "rsa" expired at 2020-01-02 00:00:00 UTC') == 1


@pytest.mark.stress
def test_a_fetch_and_the_polls_of_an_async_job_use_the_certificate_and_the_ssh_file(
    server, sshd, tmp_path
):
    play = "- {hosts: all, gather_facts: no, tasks: [{command: echo done, async: 60, poll: 0}]}"
    repository = Repository(tmp_path / "r", {"site.yml": play, "ssh.cfg": f"Port {sshd.port}"})
    url = f"ssh://{USER}@127.0.0.1:{sshd.port}{repository.bare}"
    server.save("/projects/signed", git_url=url, credential=signed(sshd, tmp_path / "a", *EXPIRED))
    assert "expired at 2020" in expect(server.post("/projects/signed/sync"), 422)["detail"]

    server.save("/projects/signed", git_url=url, credential=signed(sshd, tmp_path / "b"))
    own_file = {"port": None, "ansible_ssh_common_args": "-F {{ playbook_dir }}/ssh.cfg"}
    hosts = [sshd.host("web1", **own_file | signed(sshd, tmp_path / "c"))]
    run = server.run(project="signed", playbook="site.yml", inventory=hosts)

    (job,) = expect(server.get(f"{run.path}/async-jobs?wait=90&fail=true"), 200)["items"]
    assert job["result"]["stdout"] == "done"


def test_a_wrong_certificate_is_refused_with_its_cause(server, sshd, tmp_path):
    good = signed(sshd, tmp_path / "key")
    causes = {
        (tmp_path / "key.pub").read_text(): "not an SSH certificate",
        good["ssh_key"]: "a private key",
        good["ssh_certificate"][:200]: "damaged or cut short",
        signed(sshd, tmp_path / "other")["ssh_certificate"]: "for another key",
        sign(sshd.authority, tmp_path / "key", "-h"): "a host's certificate",
        "no-such-file": "neither a certificate's text nor the path",
        str(tmp_path / "key-cert.pub"): "outside PLAYDECK_KEY_DIRS",
    }
    for text, cause in causes.items():
        errors = server.refusal("/credentials/bad", "PUT", **good | {"ssh_certificate": text})
        assert cause in errors["ssh_certificate"]

    certificate = {"ssh_certificate": good["ssh_certificate"]}
    alone = server.start(**ECHO, inventory=[sshd.host("web1", **certificate)])
    merged = server.run(
        **ECHO, inventory=[sshd.host("web1")], credential=[{"ssh_key": sshd.key}, certificate]
    )
    assert alone.wait().outcome == merged.outcome == ("error", "bad_credential")
    assert re.match("Host web1: .* no `ssh_key`", alone["message"])
    assert "for another key" in merged["message"]


def test_the_form_saves_a_certificate_and_keeps_it(server, sshd, tmp_path):
    login = signed(sshd, tmp_path / "key")
    with new_user(server, "editor", password=PASSWORD) as editor, Visitor(server) as visitor:
        visitor.sign_in(editor.name)
        assert 'name="ssh_certificate"' in visitor.get("/credentials/new").text
        assert visitor.submit("/credentials/new", name="from-form", **login).status_code == 303
        refused = visitor.submit("/credentials/from-form/edit", ssh_key=sshd.key)

    assert "the certificate is for another key" in refused.text
    assert expect(server.get("/credentials/from-form"), 200)["ssh_certificate"] == MASK
