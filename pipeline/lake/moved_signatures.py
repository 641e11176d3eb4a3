"""When a build is read again and gets another signature, its acknowledgement goes with it."""

import polars as pl

from pipeline.lake.draft import Draft
from pipeline.lake.tables import among, empty


class AcknowledgementMover:
    def __init__(self, lake: Draft) -> None:
        self._lake = lake
        # As they were when the run began, or one would be handed on from signature to signature.
        self._known = lake.scan("acknowledgements").collect()
        self._left: set[str] = set()

    def builds_of(self, logs: pl.DataFrame) -> pl.DataFrame:
        """The acknowledged builds of these logs."""
        if self._known.is_empty() or logs.is_empty():
            return empty("builds")
        builds = self._lake.scan("builds", set(logs["month"]))
        return builds.filter(among("log_id", logs["log_id"]), among("signature", self._known["signature"])).collect()

    def follow(self, before: pl.DataFrame, after: pl.DataFrame, log: pl.Expr) -> None:
        """`log` tells which rows of builds, before and after, are of one log."""
        if self._known.is_empty() or before.is_empty():
            return
        pairs = before.select("run", "signature", log=log).join(
            after.select("run", now="signature", log=log), on=["log", "run"]
        )
        moves = pairs.filter(pl.col("now") != pl.col("signature")).select("signature", "now").unique()
        heirs = self._known.join(moves, on="signature").sort("acknowledged_at", descending=True)
        if heirs.is_empty():
            return
        self._left.update(heirs["signature"])
        at_new_signatures = among("signature", heirs["now"])
        own = self._lake.scan("acknowledgements").filter(at_new_signatures).collect()
        # Of two for one signature, the one that lasts longer stays; then the one that it had.
        candidates = pl.concat([own, heirs.with_columns(signature="now").drop("now")])
        longest_first = candidates.sort("until", descending=True, nulls_last=False, maintain_order=True)
        self._lake.remove("acknowledgements", at_new_signatures)
        self._lake.append("acknowledgements", longest_first.unique("signature", keep="first"))

    def drop_unused(self) -> None:
        """Those of signatures that have lost their last build to another."""
        if not self._left:
            return
        left = among("signature", pl.Series(list(self._left)))
        in_use = self._lake.scan("builds").filter(left).select("signature").unique().collect()["signature"]
        self._lake.remove("acknowledgements", left & ~among("signature", in_use))
