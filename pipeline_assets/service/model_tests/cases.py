"""Reading a file of tests."""

from pathlib import Path
from typing import Any, ClassVar

import yaml
from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError

from pipeline_assets.errors import UsageError
from pipeline_assets.home import read_source
from pipeline_assets.storage.connection import Row


class Case(BaseModel):
    model_config = ConfigDict(extra="forbid")

    name: str
    description: str = ""
    given: dict[str, list[Row] | None] = {}
    expect: list[Row]


class _TextLoader(yaml.SafeLoader):
    """Leaves values as text, for the column's type to read. To YAML, `no` is false, `08:30` is 510 and `010` is 8."""

    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {  # type: ignore[misc]
        first: [(tag, pattern) for tag, pattern in resolvers if tag.endswith((":null", ":merge"))]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }


def read_cases(file: Path) -> list[Case]:
    try:
        return TypeAdapter(list[Case]).validate_python(yaml.load(read_source(file), _TextLoader) or [])
    except yaml.YAMLError as error:
        raise UsageError(f"In {file}: {' '.join(str(error).replace('<unicode string>', file.name).split())}") from None
    except ValidationError as error:
        problem = error.errors()[0]
        test, *path = problem["loc"] or [None]
        place = f"test {test + 1}, {'.'.join(map(str, path))}".rstrip(", ") + ": " if isinstance(test, int) else ""
        raise UsageError(
            f"In {file}: {place}{problem['msg']}. Write a list of tests, each with name, given and expect."
        ) from None
