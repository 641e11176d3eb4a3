"""The frames that pass between modules, each column with its type and meaning."""

import polars as pl

# What a farm's table, or the label `outcome`, says of a log. One row per log.
VERDICTS = pl.Schema(
    {
        "log": pl.UInt32,  # the log's position in the batch
        "outcome": pl.String,  # success or failure
        "timed_out": pl.Boolean,
        "package": pl.String,  # normalised; NULL if the farm names none
    }
)
