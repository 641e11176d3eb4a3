"""Failures that a user can foresee and cure. The command line prints them without a traceback."""


class PiplakeError(Exception):
    """Says what is wrong, what became of the data and what to do next."""

    exit_status = 1


class UsageError(PiplakeError):
    """The call itself is wrong."""

    exit_status = 2


class LakeBusyError(PiplakeError):
    """Another run is writing to the lake."""

    exit_status = 75


def check_archive_name(archive: str) -> None:
    """An empty name is most likely a shell variable that was not set, and would read a whole farm again."""
    if not archive.strip() or not archive.isprintable():
        raise UsageError(f"{archive!a} cannot name an archive\nNothing was written. Give a name such as piwheels.")
