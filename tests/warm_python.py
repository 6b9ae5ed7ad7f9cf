"""`python -c` without the seconds that the imports take: a server has made them, and forks.

    warm_python.py SOCKET                        serves, until its standard input closes
    warm_python.py SOCKET PROGRAM [ARGUMENT]...  runs the program, and ends as it does

The program has a process of its own, with the caller's streams, folder and environment.
"""

import gc
import json
import os
import select
import socket
import sys


def serve(path):
    """Returns only in a new process, with the program that it is to run."""
    from numba.core.registry import cpu_target

    # Imports only. After any real work, polars would have threads that a fork does not copy.
    import posteriori.cli.app
    import posteriori.reporting.page  # noqa: F401

    cpu_target.target_context.refresh()
    gc.freeze()
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(path)
        server.listen()
        print("ready", flush=True)
        while sys.stdin not in select.select([server, sys.stdin], [], [])[0]:
            with server.accept()[0] as caller:
                if not os.fork():
                    return take_over(caller)
    sys.exit()


def take_over(caller):
    """Forks once more, so that a parent is left to tell the caller how the program ended."""
    if child := os.fork():
        caller.sendall(b"%d" % os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
        os._exit(0)
    for number, stream in enumerate(socket.recv_fds(caller, 1, 3)[1]):
        os.dup2(stream, number)
        os.close(stream)
    with caller.makefile("rb") as request:
        folder, environment, program, *arguments = json.load(request)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    sys.argv[:] = ["-c", *arguments]
    return program


def call(path, *words):
    with socket.socket(socket.AF_UNIX) as server:
        server.connect(path)
        socket.send_fds(server, [b"."], [0, 1, 2])
        server.sendall(json.dumps([os.path.realpath("."), dict(os.environ), *words]).encode())
        server.shutdown(socket.SHUT_WR)
        status = int(server.recv(16))
    if status < 0:
        os.kill(os.getpid(), -status)
    sys.exit(status)


if __name__ == "__main__":
    if len(sys.argv) > 2:
        call(*sys.argv[1:])
    else:
        exec(serve(sys.argv[1]), {"__name__": "__main__"})
