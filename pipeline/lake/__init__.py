"""The lake on disk: snapshots of Parquet files, one writer, any number of readers."""
