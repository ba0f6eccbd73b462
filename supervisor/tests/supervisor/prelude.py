"""Comes before each test's program."""

# ruff: noqa: F401, I001
# The imports are for those programs.
import ctypes, errno, os, select, signal, socket, struct, sys, threading, time
from collections.abc import Callable

libc = ctypes.CDLL(None, use_errno=True)


def words(*values: int) -> ctypes.Array:
    return (ctypes.c_long * len(values))(*values)


def syscall(*args: object) -> "int | str":
    """Makes a system call, and returns its result or the name of its error."""
    result = libc.syscall(*(ctypes.c_long(arg) if isinstance(arg, int) else arg for arg in args))
    return errno.errorcode[ctypes.get_errno()] if result == -1 else result


def later(clock: int, seconds: int) -> ctypes.Array:
    return words(*divmod(time.clock_gettime_ns(clock) + seconds * 10**9, 10**9))


def say(*values: object) -> None:
    """Prints a line that begins with the virtual seconds since the program began."""
    os.write(1, " ".join(map(str, (round(time.monotonic() - began), *values))).encode() + b"\n")


def in_thread(work: Callable[..., object], *args: object) -> threading.Thread:
    thread = threading.Thread(target=work, args=args, daemon=True)
    thread.start()
    return thread


began = time.monotonic()
