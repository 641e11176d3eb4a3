import json
import os
import subprocess
import sys

from archives import REPOSITORY, SAMPLE


def test_a_wheel_built_from_the_sdist_works_outside_the_checkout(tmp_path):
    def run(*command):
        environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)

    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", "dist", REPOSITORY)
    run(sys.executable, "-m", "pip", "install", "--no-deps", "--no-index", "-t", "site", *tmp_path.glob("dist/*.whl"))

    run("site/bin/piplake", "ingest", SAMPLE, "--workers", "2")
    run("site/bin/piplake", "report")
    run("site/bin/piplake", "publish", "pages")
    found = run("site/bin/piplake", "sql", "--format", "json", "SELECT apt_package FROM missing_system_packages")

    assert run(sys.executable, "-c", "import pipeline; print(pipeline.__file__)").startswith(str(tmp_path))
    assert all((tmp_path / "pages" / name).is_file() for name in ("index.html", "site.css", "site.js"))
    assert any(row["apt_package"] for row in json.loads(found))
