"""OpenSSH's server on loopback, as the user who runs the tests. It changes no account."""

import getpass
import os
import subprocess
import sys
from contextlib import suppress

import psutil

from tests.support.machine import free_port, is_listening, program
from tests.support.waiting import wait_for

USER = getpass.getuser()


def make_key(path, kind="ed25519", passphrase="", form=None):
    """Write a private key, and its public one beside it. Return the private key's text."""
    command = [program("ssh-keygen"), "-q", "-t", kind, "-N", passphrase, "-f", path, "-a", "2"]
    command += ["-b", "2048"] if kind == "rsa" else []
    subprocess.run([*command, *(["-m", form] if form else [])], check=True)
    return path.read_text()


def sign(authority, key_file, *options, principal=USER):
    """Write KEY-cert.pub, and return its text."""
    command = [program("ssh-keygen"), "-q", "-s", authority, "-I", key_file.name, "-n", principal]
    subprocess.run([*command, *options, f"{key_file}.pub"], check=True)
    return key_file.with_name(f"{key_file.name}-cert.pub").read_text()


class Sshd:
    def __init__(self, folder):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder
        self.port = free_port()
        self.key_file = folder / "client_key"
        self.key = make_key(self.key_file)
        self.authorize(self.key_file)
        self.authority = folder / "authority"
        """It lets in any key that this one has signed."""
        make_key(self.authority)
        self.new_host_key()
        self._process = None

    def authorize(self, key_file):
        with (self.folder / "authorized_keys").open("a") as keys:
            keys.write(key_file.with_name(f"{key_file.name}.pub").read_text())

    def new_host_key(self):
        (self.folder / "host_key").unlink(missing_ok=True)
        make_key(self.folder / "host_key")

    def host(self, name, **more):
        """A host in place that is this server, with no key or password."""
        return {
            "hostname": name,
            "ip": "127.0.0.1",
            "port": self.port,
            "username": USER,
            "ansible_python_interpreter": sys.executable,
        } | more

    def ini_line(self, name):
        return (
            f"{name} ansible_host=127.0.0.1 ansible_port={self.port} ansible_user={USER} "
            f"ansible_ssh_private_key_file={self.key_file} "
            f"ansible_python_interpreter={sys.executable} "
            f"ansible_remote_tmp={self.folder}/tmp\n"
        )

    def logins(self):
        return (self.folder / "log").read_text().count("Accepted publickey")

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()

    def start(self):
        if os.geteuid() == 0:
            os.makedirs("/run/sshd", exist_ok=True)  # As root it insists on this folder.
        options = {
            "ListenAddress": f"127.0.0.1:{self.port}",
            "HostKey": self.folder / "host_key",
            "AuthorizedKeysFile": self.folder / "authorized_keys",
            "TrustedUserCAKeys": f"{self.authority}.pub",
            "PidFile": "none",
            "StrictModes": "no",
            "UsePAM": "no",
            "PasswordAuthentication": "no",
            "KbdInteractiveAuthentication": "no",
            "MaxStartups": "200",
            "MaxSessions": "100",
            "Subsystem": "sftp internal-sftp",
            # Keeps the account's own start-up files and ~/.ansible out of it.
            "SetEnv": f"HOME={self.folder} TMPDIR={self.folder}",
        }
        config = self.folder / "config"
        config.write_text("".join(f"{name} {value}\n" for name, value in options.items()))
        command = [program("sshd"), "-D", "-f", config, "-E", self.folder / "log"]
        self._process = subprocess.Popen(command)
        wait_for(lambda: is_listening(self.port), "sshd")
        return self

    def stop(self):
        if self._process.poll() is None:
            for session in psutil.Process(self._process.pid).children(recursive=True):
                with suppress(psutil.NoSuchProcess):
                    session.kill()
            self._process.terminate()
            self._process.wait()
