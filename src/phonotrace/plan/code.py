"""The digest of a stage's code: its first-party or user's imports, and its libraries' versions."""

import ast
import hashlib
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib.util import find_spec, resolve_name
from pathlib import Path

from phonotrace.errors import InputError
from phonotrace.models.outside.settings import find_modules_in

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


def _file_of(module: str, root: Path = _SOURCES) -> Path | None:
    base = root.joinpath(*module.split("."))
    return next(
        (path for path in (base / "__init__.py", base.with_suffix(".py")) if path.is_file()), None
    )


def _imports(node: ast.AST) -> Iterator[str]:
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        dots = "." * node.level
        yield dots + (node.module or "")
        yield from (dots + ".".join(filter(None, [node.module, each.name])) for each in node.names)
    for child in ast.iter_child_nodes(node):
        # Most of a tree is expressions, which hold no imports.
        if not isinstance(child, ast.expr):
            yield from _imports(child)


@cache
def _read(path: Path) -> tuple[str, frozenset[str]]:
    """A module's digest, and the names of everything that it imports, at any depth of nesting."""
    source = path.read_bytes()
    names = frozenset(_imports(ast.parse(source)))
    if path.name == "__init__.py":
        assets = sorted(asset for pattern in _ASSETS for asset in path.parent.glob(pattern))
        source += b"".join(asset.read_bytes() for asset in assets)
    return hashlib.sha256(source).hexdigest(), names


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
    return _summary(digests, libraries)


def _summary(digests: dict[str, str], libraries: set[str]) -> dict[str, str]:
    code = hashlib.sha256(repr(sorted(digests.items())).encode()).hexdigest()[:16]
    return {"code": code} | {name: _version(name) for name in sorted(libraries)}


@cache
def outside_fingerprint(target: str) -> dict[str, str]:
    """As `fingerprint`, for a user's ``package.module:Class``, which is read and not imported.

    Installed libraries count by their versions, and every other module by its source.
    """
    from importlib.metadata import packages_distributions

    find_modules_in(Path.cwd())
    module = target.partition(":")[0]
    if not all(map(str.isidentifier, module.split("."))) or not _source_of(module):
        raise InputError(
            f"kind: {target}: there is no module '{module}' in {Path.cwd()}, nor installed; "
            "for the class Model in lab/mine.py, write lab.mine:Model"
        )
    installed = packages_distributions()
    libraries: set[str] = set()
    digests: dict[str, str] = {}
    waiting = {module}
    while waiting:
        name = waiting.pop()
        top = name.partition(".")[0]
        if not name or name in digests or top in sys.stdlib_module_names:
            continue
        digests[name] = ""
        waiting.add(name.rpartition(".")[0])  # importing a module runs its package too
        if name == "phonotrace":
            # Its exports are imported by name, so any of its modules may be in use.
            paths = sorted((_SOURCES / name).rglob("*.py"))
            digests[name] = hashlib.sha256(b"".join(map(Path.read_bytes, paths))).hexdigest()
        if top == "phonotrace" or not (path := _source_of(name)):
            continue
        is_library = {"site-packages", "dist-packages"} & set(path.parts) and top in installed
        if is_library and top != module.partition(".")[0]:
            libraries.update(installed[top])
        elif path.suffix != ".py":
            digests[name] = hashlib.sha256(path.read_bytes()).hexdigest()
        else:
            package = name if path.name == "__init__.py" else name.rpartition(".")[0]
            try:
                digests[name], imported = _read(path)
            except SyntaxError as error:
                raise InputError(f"{path}, line {error.lineno}: {error.msg}") from None
            for each in imported:
                with suppress(ImportError):  # a relative import from no package finds nothing
                    waiting.add(resolve_name(each, package))
    return _summary(digests, libraries)


def _source_of(module: str) -> Path | None:
    """The file that importing would run. `find_spec` alone would import the packages above it."""
    top, _, rest = module.partition(".")
    spec = None if top == "__main__" else find_spec(top)
    if spec and not rest:
        return Path(spec.origin) if spec.has_location and spec.origin else None
    folders = (spec and spec.submodule_search_locations) or ()
    return next(filter(None, (_file_of(rest, Path(folder)) for folder in folders)), None)
