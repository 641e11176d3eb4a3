"""Usage: with_s3.py WEED COMMAND... Runs the command beside SeaweedFS, whose address it gets in PIPLAKE_TEST_S3."""

import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import psutil

KEYS = {"accessKey": "piplake", "secretKey": "for-tests-only"}  # as in tests/sources/test_s3.py
IDENTITY = {"name": "tests", "actions": ["Admin", "Read", "Write", "List"], "credentials": [KEYS]}
PORTS = [f"{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")]
OPTIONS = (
    "-dir=. -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false -master.volumeSizeLimitMB=64 -volume.max=100"
    " -volume.minFreeSpace=0 -s3 -s3.port.iceberg=0 -s3.config=keys.json"
)
PATIENCE_S = 90


def free_ports() -> dict[str, int]:
    with ExitStack() as held:
        return {name: held.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for name in PORTS}


def comes_to_listen(server: psutil.Popen, port: int) -> bool:
    deadline = time.monotonic() + PATIENCE_S
    while server.poll() is None and time.monotonic() < deadline:
        if any(each.status == psutil.CONN_LISTEN and each.laddr.port == port for each in server.net_connections()):
            return True
        time.sleep(0.2)
    return False


def main(weed: str, *command: str) -> int:
    with tempfile.TemporaryDirectory() as folder, Path(folder, "log").open("w") as log:
        Path(folder, "keys.json").write_text(json.dumps({"identities": [IDENTITY]}))
        ports = free_ports()
        arguments = [weed, "server", *OPTIONS.split(), *(f"-{name}={port}" for name, port in ports.items())]
        server = psutil.Popen(arguments, cwd=folder, stdout=log, stderr=log)
        try:
            if not comes_to_listen(server, ports["s3.port"]):
                sys.exit(Path(folder, "log").read_text()[-4000:])
            return subprocess.call(
                command, env=os.environ | {"PIPLAKE_TEST_S3": f"http://127.0.0.1:{ports['s3.port']}"}
            )
        finally:
            if server.poll() is None:
                server.kill()
            server.wait()


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
