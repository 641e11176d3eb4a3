"""What a container or a systemd unit may use, as Linux's control groups (v1 and v2) tell it."""

import math
import os
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

_OWN_GROUPS, _MOUNT = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def cpu_limit() -> int | None:
    """In cores, rounded up."""
    shares = []
    for group in _groups("cpu"):
        match _numbers(group, "cpu.max") or _numbers(group, "cpu.cfs_quota_us", "cpu.cfs_period_us"):
            case [quota, period] if quota and period:
                shares.append(math.ceil(quota / period))
    return min(shares, default=None)


def usable_memory() -> int:
    """In bytes: the machine's, or the lowest limit."""
    names = ("memory.max", "memory.high", "memory.limit_in_bytes")
    limits = [limit for group in _groups("memory") for limit in _numbers(group, *names)]
    return min([os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"), *limits])


def _groups(controller: str) -> Iterator[Path]:
    """The process's group and all above it, whose limits hold too. A container may see only the top, as its own."""
    for line in _text(_OWN_GROUPS).splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            own = PurePosixPath(path.lstrip("/"))
            for mount in {controllers, controller} if controllers else {""}:
                yield from (_MOUNT / mount / group for group in (own, *own.parents))


def _numbers(group: Path, *names: str) -> list[int]:
    """Without "max" and -1, which mean no limit."""
    return [int(word) for name in names for word in _text(group / name).split() if word.isdigit()]


def _text(path: Path) -> str:
    try:
        return os.fsdecode(path.read_bytes())
    except OSError:
        return ""
