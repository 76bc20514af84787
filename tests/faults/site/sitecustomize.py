"""Makes each process of a run stop before each change to the data dir, until the arena answers.

Python loads this file by its name, so it reaches the workers too.
"""

import os
import socket
import sys

sys.path.insert(0, os.path.abspath(f"{__file__}/../../.."))
from support import loopback

del sys.path[0]

_DATA, _ADDRESS = os.environ["CAMPAIGN_DATA"], os.environ["CAMPAIGN_SOCKET"]


def _changed_path(event, args):
    if event == "open":
        return args[0] if args[2] & (os.O_WRONLY | os.O_RDWR) else None
    if event in ("os.rename", "os.link"):
        return args[1]
    if event == "os.mkdir":
        return None if os.path.isdir(args[0]) else args[0]
    path, folder = args
    if folder != -1:
        path = f"{os.readlink(f'/proc/self/fd/{folder}')}/{path}"
    return path if os.path.lexists(path) else None


def _announce(event, args):
    if event not in ("open", "os.rename", "os.link", "os.mkdir", "os.remove", "os.rmdir"):
        return
    path = str(_changed_path(event, args))
    if not path.startswith(_DATA):
        return
    frame, callers = sys._getframe(), []
    while frame := frame.f_back:
        callers.append(f"{frame.f_globals.get('__name__')}:{frame.f_code.co_name}")
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as arena:
        arena.connect(_ADDRESS)
        words = [str(os.getpid()), event, path.removeprefix(_DATA), " ".join(callers)]
        arena.send("\n".join(words).encode())
        arena.recv(1)


loopback.enforce()
sys.addaudithook(_announce)
