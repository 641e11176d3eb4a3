"""A worker process: pickled tasks on stdin, their outcomes on stdout. It lives no longer than its parent."""

import gc
import os
import pickle
import select
import sys
import threading
import traceback
from contextlib import suppress
from importlib import import_module
from pathlib import Path

from pipeline.errors import is_out_of_memory
from pipeline.workers.outcomes import outcomes


def _exit_with_parent() -> None:
    """However the parent dies, its end of the pipe closes."""
    hang_up = select.poll()
    hang_up.register(sys.stdin, select.POLLHUP)
    hang_up.poll()
    os._exit(0)


def main(preload: str, core: str | None = None) -> None:
    if sys.platform == "linux":
        # A sandbox may forbid either, and the work can do without.
        with suppress(OSError):
            Path("/proc/self/oom_score_adj").write_text("1000")  # when memory runs out, spare the parent
        with suppress(OSError):
            if core:
                os.sched_setaffinity(0, {int(core)})
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    to_parent = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a library prints must not get among the results
    try:
        gc.disable()  # an import makes many objects and little garbage
        import_module(preload)  # while the parent is still starting
        gc.freeze()  # or each full collection walks all that was imported
        gc.set_threshold(100_000)  # the first batch goes on importing
        gc.enable()
        while True:
            for outcome in outcomes(pickle.load(sys.stdin.buffer)):
                pickle.dump(outcome, to_parent, pickle.HIGHEST_PROTOCOL)
                to_parent.flush()
    except (EOFError, BrokenPipeError, pickle.UnpicklingError):
        os._exit(0)
    except BaseException as error:
        if is_out_of_memory(error):
            os._exit(os.EX_OSERR)
        traceback.print_exc()
        os._exit(os.EX_SOFTWARE)


if __name__ == "__main__":
    main(*sys.argv[1:])
