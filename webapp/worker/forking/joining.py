"""Moving a loaded process into a sandbox that bubblewrap has made, with no more rights than it."""

import ctypes
import errno
import fcntl
import os
import socket
import struct
from contextlib import ExitStack
from pathlib import Path

_NS_GET_USERNS = 0xB701
_PR_SET_DUMPABLE, _PR_CAPBSET_READ, _PR_CAPBSET_DROP, _PR_SET_NO_NEW_PRIVS = 4, 23, 24, 38
_CAPABILITIES_VERSION = 0x20080522
_libc = ctypes.CDLL(None, use_errno=True)


def join_sandbox_of(peer: socket.socket) -> None:
    """It returns in a new child, since a process cannot change its own namespace of pids.

    After an `OSError` the process is half way in, and must exit.
    """
    pid, _, _ = struct.unpack("3i", peer.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))
    _enter_namespaces(pid)
    _drop_privileges()
    if os.fork():
        os._exit(0)


def _enter_namespaces(pid: int) -> None:
    with ExitStack() as stack:

        def held(descriptor: int) -> int:
            stack.callback(os.close, descriptor)
            return descriptor

        kinds = ("mnt", "pid", "ipc", "user")
        ours, theirs = (
            {kind: held(os.open(Path("/proc", whose, "ns", kind), os.O_RDONLY)) for kind in kinds}
            for whose in ("self", str(pid))
        )
        if any(os.path.sameopenfile(ours[kind], theirs[kind]) for kind in kinds[:3]):
            raise OSError(errno.EINVAL, "The other process is not in a sandbox")
        # bubblewrap mounts in one user namespace, and may run the program in a second.
        outer = held(fcntl.ioctl(theirs["mnt"], _NS_GET_USERNS))
        if not os.path.sameopenfile(outer, ours["user"]):
            _check(_libc.setns(outer, 0))
        for kind in kinds[:3]:
            _check(_libc.setns(theirs[kind], 0))
        if not os.path.sameopenfile(outer, theirs["user"]):
            _check(_libc.setns(theirs["user"], 0))


def _drop_privileges() -> None:
    """Entering a user namespace gives every capability in it, such as that to unmount."""
    _check(_libc.prctl(_PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
    capability = 0
    while _libc.prctl(_PR_CAPBSET_READ, capability, 0, 0, 0) >= 0:
        _check(_libc.prctl(_PR_CAPBSET_DROP, capability, 0, 0, 0))
        capability += 1
    header, none = (ctypes.c_uint32 * 2)(_CAPABILITIES_VERSION, 0), (ctypes.c_uint32 * 6)()
    _check(_libc.capset(header, none))
    # The kernel has turned this off, and a lost run's processes are found through /proc.
    _check(_libc.prctl(_PR_SET_DUMPABLE, 1, 0, 0, 0))


def _check(result: int) -> None:
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
