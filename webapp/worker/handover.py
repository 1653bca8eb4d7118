"""A stand-in for ansible-playbook that lends its terminal and arguments to a forked Ansible.

It runs as a bare script and imports next to nothing, because every forked run waits for it.
"""

if __name__ == "__main__":
    import _socket
    import sys

    forked = _socket.socket(_socket.AF_UNIX)
    forked.connect(sys.argv[1])
    terminal = (1).to_bytes(4, sys.byteorder)
    forked.sendmsg([b"\0"], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, terminal)])
    forked.sendall("\0".join(sys.argv[2:]).encode(errors="surrogateescape"))
    forked.shutdown(_socket.SHUT_WR)
    # This returns when that process has exited. If it could not get into our sandbox, it has sent
    # the code that starts Ansible afresh.
    if afresh := forked.recv(1 << 16):
        import os

        os.execv(sys.executable, [sys.executable, "-P", "-c", os.fsdecode(afresh), *sys.argv[2:]])
    sys.exit(250)
