"""piplake reclassify: reads again the logs that an older reader read, or that other rules classified."""

from contextlib import ExitStack
from pathlib import Path

import polars as pl

from pipeline.classify.rule_set import load_rules
from pipeline.classify.rules_file import read_rules
from pipeline.ingest.call import Progress
from pipeline.ingest.plan import BY_OLDER_READER
from pipeline.ingest.rereading import UNDER_OTHER_VERDICT, Rereading
from pipeline.ingest.summary import ReclassifySummary
from pipeline.lake import layout
from pipeline.lake.reader import open_snapshot
from pipeline.lake.tables import Tables, among
from pipeline.lake.writer import Writer, open_writer


def reclassify(
    lake: Path, rules: Path | None, dry_run: bool, workers: int | None, progress: Progress
) -> ReclassifySummary:
    lake = layout.lake_path(lake)
    user_rules = None if rules is None else read_rules(rules)
    with ExitStack() as stack:
        tables: Tables
        if dry_run:
            snapshot = open_snapshot(lake)
            tables = Tables(snapshot.manifest, snapshot.folder)
        else:
            layout.require_lake(lake)
            tables = stack.enter_context(open_writer(lake, "reclassify"))
        if user_rules is not None:
            tables.manifest.user_rules = user_rules
        under_other_rules = pl.col("rule_set") != load_rules(tables.manifest.user_rules).id

        def is_outdated(month: str) -> pl.Expr:
            ids = tables.scan("builds", [month]).filter(under_other_rules).select("log_id").collect()["log_id"]
            return BY_OLDER_READER | UNDER_OTHER_VERDICT | among("log_id", ids)

        rereading = Rereading(tables, is_outdated)
        rereading.run_on_own_workers(workers, progress)
        if isinstance(tables, Writer):
            tables.counts.update(files=rereading.logs_read, builds=rereading.builds_written)
            tables.commit()
        return rereading.summary()
