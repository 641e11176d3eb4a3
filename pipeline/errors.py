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
