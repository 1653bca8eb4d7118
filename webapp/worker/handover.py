"""A stand-in for ansible-playbook that lends its terminal and arguments to a standby process.

It runs as a bare script and imports next to nothing, because every warm run waits for it.
"""

if __name__ == "__main__":
    import _socket
    import sys

    standby = _socket.socket(_socket.AF_UNIX)
    standby.connect(sys.argv[1])
    terminal = (1).to_bytes(4, sys.byteorder)
    standby.sendmsg([b"\0"], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, terminal)])
    standby.sendall("\0".join(sys.argv[2:]).encode())
    standby.shutdown(_socket.SHUT_WR)
    # The standby never writes: this returns when it has exited.
    standby.recv(1)
    sys.exit(250)
