from datetime import datetime

import pytest
from site_pages import FARM, published
from view_rows import write_lake


@pytest.fixture(scope="session")
def farm_site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("farm")
    known = [
        {"signature": "00aa", "note": "libpq comes on Monday", "url": "https://tickets.example/7"},
        {"signature": "00bb", "url": "javascript:alert(1)"},
    ]
    known = [row | {"acknowledged_at": datetime(2025, 3, 5)} for row in known]
    lake = write_lake(folder / "lake", FARM, acknowledgements=known)
    published(lake, folder / "site", log_url="https://logs.example/{build_id}.txt")
    return folder / "site"
