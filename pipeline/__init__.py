"""piplake: pip build logs in, Parquet tables and failure-rate views out."""
