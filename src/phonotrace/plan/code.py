"""The digest of a stage's code: its first-party imports, and its libraries' versions."""

import ast
import hashlib
from collections.abc import Iterator
from functools import cache
from pathlib import Path

_SOURCES = Path(__file__).resolve().parents[2]
_DISTRIBUTIONS = {
    "desphere": ["desphere"],
    "gruut_lang_en": ["gruut-lang-en"],
    "librosa": ["librosa"],
    "matplotlib": ["matplotlib"],
    "num2words": ["num2words"],
    "numba": ["numba", "llvmlite"],
    "numpy": ["numpy"],
    "pocketsphinx": ["pocketsphinx"],
    "rapidfuzz": ["rapidfuzz"],
    "scipy": ["scipy"],
    "sklearn": ["scikit-learn", "scipy"],
    "soundfile": ["soundfile"],
    "soxr": ["soxr"],
}
_ASSETS = ("*.html", "*.css", "*.js")


@cache
def _version(distribution: str) -> str:
    from importlib.metadata import version

    return version(distribution)


@cache
def _file_of(module: str) -> Path | None:
    base = _SOURCES.joinpath(*module.split("."))
    return next(
        (path for path in (base.with_suffix(".py"), base / "__init__.py") if path.is_file()), None
    )


def _imports(node: ast.AST) -> Iterator[str]:
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom) and node.module:
        yield node.module
        yield from (f"{node.module}.{alias.name}" for alias in node.names)
    for child in ast.iter_child_nodes(node):
        # Most of a tree is expressions, which hold no imports.
        if not isinstance(child, ast.expr):
            yield from _imports(child)


@cache
def _read(path: Path) -> tuple[str, frozenset[str]]:
    """A module's digest, and the names of everything that it imports, at any depth of nesting."""
    source = path.read_text(encoding="utf-8")
    names = frozenset(_imports(ast.parse(source)))
    if path.name == "__init__.py":
        assets = sorted(asset for pattern in _ASSETS for asset in path.parent.glob(pattern))
        source += "".join(asset.read_text(encoding="utf-8") for asset in assets)
    return hashlib.sha256(source.encode()).hexdigest(), names


@cache
def fingerprint(*modules: str) -> dict[str, str]:
    """`code`, a digest of the modules and all that they import, and each library's version."""
    libraries: set[str] = set()
    digests, waiting = {}, set(modules)
    while waiting:
        name = waiting.pop()
        top = name.partition(".")[0]
        libraries.update(_DISTRIBUTIONS.get(top, ()))
        if top == "phonotrace" and name not in digests and (path := _file_of(name)):
            digests[name], imported = _read(path)
            waiting |= imported
    code = hashlib.sha256(repr(sorted(digests.items())).encode()).hexdigest()[:16]
    return {"code": code} | {name: _version(name) for name in sorted(libraries)}
