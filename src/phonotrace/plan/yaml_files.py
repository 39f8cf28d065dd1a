"""Reading a config's YAML, with every value left as text."""

from pathlib import Path
from typing import Any

import yaml

from phonotrace.errors import InputError
from phonotrace.text import read_text

# Each level of anchors can multiply a config's size, so a few lines may stand for billions.
MAX_ALIASED_VALUES = 100_000


class _TextLoader(yaml.SafeLoader):
    """Leaves scalars as text, since YAML would turn the word `no` to False and `010` to 8."""

    yaml_implicit_resolvers = {"<": yaml.SafeLoader.yaml_implicit_resolvers["<"]}  # noqa: RUF012

    def construct_document(self, node: yaml.Node) -> Any:
        _expanded_size(node, {})
        return super().construct_document(node)


def read_yaml(path: Path, loader: type[yaml.SafeLoader] = _TextLoader) -> Any:
    try:
        return yaml.load(read_text(path).replace("\xa0", " "), loader)
    except RecursionError:
        raise InputError(f"{path}: its values are nested too deeply; flatten them") from None
    except _Refusal as error:
        raise InputError(f"{path}, {error}") from None
    except yaml.YAMLError as error:
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", error)
        where = f"{path}, line {mark.line + 1}" if mark else path
        raise InputError(
            f"{where}: {problem}; indent with spaces, and put Windows paths in single quotes"
        ) from None


class _Refusal(Exception):
    def __init__(self, node: yaml.Node, problem: str) -> None:
        super().__init__(f"line {node.start_mark.line + 1}: {problem}")


def _expanded_size(node: yaml.Node, sizes: dict[yaml.Node, int]) -> int:
    """The values in a node once its aliases are written out. Each node is checked on the way."""
    if node in sizes:
        if not sizes[node]:
            raise _Refusal(node, "this anchor refers to itself; remove the alias inside it")
        return sizes[node]
    sizes[node] = 0  # until all that is inside it has been counted
    children = node.value if isinstance(node, yaml.SequenceNode) else []
    if isinstance(node, yaml.MappingNode):
        _require_unique_keys(node)
        children = [child for pair in node.value for child in pair]
    sizes[node] = 1 + sum(_expanded_size(child, sizes) for child in children)
    if sizes[node] > len(sizes) + MAX_ALIASED_VALUES:
        raise _Refusal(
            node,
            f"anchors here expand to more than {MAX_ALIASED_VALUES:,} values; nest fewer of them",
        )
    return sizes[node]


def _require_unique_keys(node: yaml.MappingNode) -> None:
    seen = set()
    for key, _ in node.value:
        if isinstance(key, yaml.ScalarNode) and key.value != "<<":
            if key.value in seen:
                raise _Refusal(key, f"'{key.value}' is given twice; remove one")
            seen.add(key.value)
