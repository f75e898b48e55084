"""Brings up the loopback interface of a new network namespace, and then runs its arguments."""

import fcntl
import os
import socket
import struct
import sys

SET_FLAGS = 0x8914
UP = 0x1

fcntl.ioctl(socket.socket(), SET_FLAGS, struct.pack("16sH22x", b"lo", UP))
os.execv(sys.argv[1], sys.argv[1:])
