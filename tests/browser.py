"""Runs a page in a real browser."""

import html
import json
import os
import re
import shutil
import subprocess

import pytest

FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
    " --disable-component-update --disable-sync --hide-scrollbars --dump-dom"
)


def measured_in_chromium(page, *flags):
    """The JSON with which the page's script replaces its body."""
    chromium = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if chromium is None:
        pytest.skip("Chromium is not on PATH")
    flags += ("--no-sandbox",) * (os.geteuid() == 0)
    command = [chromium, *FLAGS.split(), *flags, f"--user-data-dir={page.parent}/profile", page.as_uri()]
    dom = subprocess.run(command, capture_output=True, text=True, check=True, timeout=120).stdout
    return json.loads(html.unescape(re.search("<body>(.*)</body>", dom)[1]))
