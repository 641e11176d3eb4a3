"""On PYTHONPATH, sends a real piplake process a real signal at a chosen moment.

SABOTAGE is "SIGNAL EVENT PATTERN COUNT": at the COUNTth audit event, such as open, whose arguments match.
"""

import os
import re
import signal
import sys

name, wanted, pattern, count = os.environ["SABOTAGE"].split()
left = int(count)


def strike(event, arguments):
    global left
    if event == wanted and re.search(pattern, str(arguments)):
        left -= 1
        if left == 0:
            os.kill(os.getpid(), signal.Signals[name])


sys.addaudithook(strike)
