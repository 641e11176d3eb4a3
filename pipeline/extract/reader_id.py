"""Names the way in which logs are read, so that a lake knows which files a later release should read again."""

import xxhash

from pipeline.data_files import folder_of, read_toml

# Raise it when a change to the code in sources/, scan/ or extract/ can give a file other rows.
READER_VERSION = 6
_CHANGE_NO_ROW = ("examples", "counter_examples", "hint")


def digest_of_data(*packages: str) -> str:
    """Of the packages' TOML files, but for their comments, examples and hints."""
    paths = [path for package in packages for path in sorted(folder_of(package).rglob("*.toml"))]
    data = [_working_part(read_toml(path)) for path in paths]
    return xxhash.xxh3_64_hexdigest(repr(data).encode())


def _working_part(data: object) -> object:
    if isinstance(data, dict):
        return {key: _working_part(value) for key, value in data.items() if key not in _CHANGE_NO_ROW}
    return list(map(_working_part, data)) if isinstance(data, list) else data


READER_ID = f"{READER_VERSION}-{digest_of_data('pipeline.scan', 'pipeline.dialects')}"
