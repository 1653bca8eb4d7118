"""Trying the sandbox, and naming the fix for the system at hand if it does not work."""

import os
import platform
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path

from webapp.common.sandbox import Sandbox
from webapp.common.spawning import python_command

WITHOUT_IT = "If every editor may be an admin in effect, set PLAYDECK_SANDBOX=false."

_INSTALL = {
    "debian": "apt-get install",
    "fedora": "dnf install",
    "rhel": "dnf install",
    "suse": "zypper install",
    "arch": "pacman -S",
    "alpine": "apk add",
}
_SIGNS_OF_A_CONTAINER = {
    "run/.containerenv": "Start this Podman container with `--security-opt unmask=ALL`.",
    "run/secrets/kubernetes.io": (
        "Give this pod `hostUsers: false`, and its container `procMount: Unmasked` and the "
        "seccomp and AppArmor profiles `Unconfined`."
    ),
    ".dockerenv": (
        "Start this Docker container with `--security-opt seccomp=unconfined --security-opt "
        "apparmor=unconfined --security-opt systempaths=unconfined`."
    ),
}
_FORBIDDING = {
    "kernel.unprivileged_userns_clone": 1,
    "user.max_user_namespaces": 15000,
}
_APPARMOR = (
    "AppArmor keeps bubblewrap from making a namespace. As root, write `abi <abi/4.0>, profile "
    "bwrap {program} flags=(unconfined) {{ userns, }}` to /etc/apparmor.d/bwrap, and run "
    "`apparmor_parser -r /etc/apparmor.d/bwrap`."
)


def why_sandbox_fails(sandbox: Sandbox) -> str | None:
    """What is wrong and how to mend it, or None if it works."""
    if not shutil.which("bwrap"):
        return f"bubblewrap is not installed. {_how_to_install()}"
    command = [*sandbox.command(), "--chdir", "/", *python_command(__name__)]
    tried = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if tried.returncode == 0:
        return None
    cause = tried.stderr.strip().rpartition("\n")[2]
    return f"bubblewrap does not work here ({cause}). {fix_for(Path('/'))}"


def fix_for(root: Path) -> str:
    """For the system whose files are under `root`."""
    for sign, fix in _SIGNS_OF_A_CONTAINER.items():
        if os.path.exists(root / sign):
            return fix
    if _kernel_setting(root, "kernel.apparmor_restrict_unprivileged_userns") == "1":
        return _APPARMOR.format(program=os.path.realpath(shutil.which("bwrap") or "bwrap"))
    for name, value in _FORBIDDING.items():
        if _kernel_setting(root, name) == "0":
            return f"As root, put `{name}={value}` in /etc/sysctl.conf, and run `sysctl -p`."
    return (
        "The server's account must be allowed to make user namespaces and to mount /proc. In a "
        "systemd unit, remove RestrictNamespaces, ProtectKernelTunables and ProtectProc."
    )


def main() -> None:
    """What the trial runs inside: that it was imported at all shows that playdeck is visible."""


def _how_to_install() -> str:
    with suppress(OSError):
        system = platform.freedesktop_os_release()
        for name in (system["ID"], *system.get("ID_LIKE", "").split()):
            if name in _INSTALL:
                return f"As root, run `{_INSTALL[name]} bubblewrap`."
    return "Install the package bubblewrap, so that `bwrap` is on the server's PATH."


def _kernel_setting(root: Path, name: str) -> str | None:
    with suppress(OSError):
        return (root / "proc/sys" / name.replace(".", "/")).read_text().strip()
    return None
