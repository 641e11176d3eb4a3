"""Defaults that the command line and the Python functions share."""

DEFAULT_LAKE = "data/lake"
DEFAULT_ARCHIVE = "default"
DEFAULT_MAX_LOG_MIB = 256
