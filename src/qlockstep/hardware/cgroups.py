"""Finds the Linux control groups, version 1 or 2, through which a container or a batch system limits this process."""

import re
from functools import cache
from pathlib import Path, PurePosixPath

OWN_PROCESS = Path("/proc/self")


def read_text(file: Path) -> str:
    """Empty if there is no such file: other systems have no groups, and a group need not have every controller."""
    try:
        return file.read_bytes().decode(errors="surrogateescape")
    except OSError:
        return ""


@cache
def group_folders(controller: str, process: Path) -> tuple[Path, ...]:
    """The process's own group and all its visible ancestors, since the limit of each one binds."""
    # Version 2 has one hierarchy, which lists no controllers and so gets the name "".
    groups = {}
    for line in read_text(process / "cgroup").splitlines():
        _, controllers, group = line.split(":", 2)
        groups.update(dict.fromkeys(controllers.split(","), PurePosixPath(group)))

    folders: list[Path] = []
    for line in read_text(process / "mountinfo").splitlines():
        mount, _, filesystem = line.partition(" - ")
        kind, *_, options = filesystem.split(" ")
        name = "" if kind == "cgroup2" else controller
        if name in groups and (kind == "cgroup2" or (kind == "cgroup" and controller in options.split(","))):
            root, mount_point = map(_unescape, mount.split(" ")[3:5])
            own = groups[name].relative_to(root) if groups[name].is_relative_to(root) else PurePosixPath()
            folders += (Path(mount_point, level) for level in (own, *own.parents))
    return tuple(folders)


def _unescape(field: str) -> str:
    return re.sub(r"\\([0-7]{3})", lambda octal: chr(int(octal[1], 8)), field)
