"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

from pipeline.lake import layout

DEFAULT_LAKE = Path(layout.DEFAULT_LAKE)

Lake = Annotated[Path, typer.Option("--lake", envvar="PIPLAKE_LAKE", metavar="DIR", help="The lake's folder.")]
Archive = Annotated[str, typer.Option("--archive", metavar="NAME", help="The farm; build ids count within it.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON, for scripts.")]
Workers = Annotated[
    int | None, typer.Option("--workers", min=1, metavar="N", help="Default: one for each core, as memory allows.")
]
Rules = Annotated[
    Path | None, typer.Option("--rules", metavar="FILE", help="A TOML file of your own rules, which rank first.")
]
MaxLogMib = Annotated[
    int, typer.Option("--max-log-mib", min=1, metavar="N", help="Set aside a log that is larger than this unpacked.")
]
