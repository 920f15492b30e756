"""What import-linter can't hold of the code's layout."""

import re
from collections import Counter

from pipeline_assets_tests.site import REPOSITORY

SOURCE = REPOSITORY / "pipeline_assets"


def test_only_storage_names_the_state_tables():
    tables = re.findall(r"create table (\S+)", (SOURCE / "storage" / "schema.sql").read_text(encoding="utf-8"))
    named = re.compile(rf"(from|join|into|update|table) ({'|'.join(map(re.escape, tables))})\b")
    others = (path for path in SOURCE.rglob("*.py") if path.parent.name != "storage")
    assert tables and [path.name for path in others if named.search(path.read_text(encoding="utf-8"))] == []


def test_no_folder_has_more_than_16_modules():
    folders = Counter(path.parent.name for path in SOURCE.rglob("*.py") if path.stem != "__init__")
    assert folders.most_common(1)[0][1] <= 16, folders
