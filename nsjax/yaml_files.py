"""YAML as people type it. Nothing in a file is run."""

import re
from os import PathLike
from pathlib import Path
from typing import Any

import yaml

MAX_BYTES = 4 * 2**20


class _Loader(yaml.SafeLoader):
    """It refuses a key that stands twice, where PyYAML would keep the last."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and key.value in seen:
                raise yaml.MarkedYAMLError(problem=f"{key.value} stands twice", problem_mark=key.start_mark)
            seen.add(key.value if isinstance(key, yaml.ScalarNode) else None)
        return super().construct_mapping(node, deep)

    def update(self, length: int) -> None:
        fresh = self.raw_buffer is not None
        super().update(length)
        # Text pasted from a page has no-break spaces.
        self.buffer = self.buffer.replace(":\xa0", ": ") if fresh else self.buffer

    def flatten_mapping(self, node: yaml.MappingNode) -> None:
        super().flatten_mapping(node)
        # Merges of merges would otherwise grow without bound.
        node.value = list({id(key): (key, value) for key, value in node.value}.values())


# PyYAML alone reads 3e-4 as text.
_Loader.add_implicit_resolver("tag:yaml.org,2002:float", re.compile(r"[-+]?\d+\.?\d*[eE][-+]?\d+$"), None)


def parse_yaml(text: str | bytes) -> Any:
    return yaml.load(text, _Loader)


def unquoted(value: Any) -> Any:
    """The number in a text such as "0.5", for where only a number makes sense."""
    number = isinstance(value, str) and re.fullmatch(r"[-+]?(0|[1-9]\d{,40})(\.\d*)?([eE][-+]?\d+)?", value)
    return parse_yaml(value) if number else value


def read_yaml(path: str | PathLike[str]) -> Any:
    if (size := Path(path).stat().st_size) > MAX_BYTES:
        raise ValueError(f"{path} has {size:,} bytes, and the most is {MAX_BYTES:,}")
    try:
        return parse_yaml(Path(path).read_bytes())
    except (yaml.YAMLError, RecursionError) as error:
        raise ValueError(f"{path} is not valid YAML: {error}") from None
