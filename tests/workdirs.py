"""Looking at a working directory, and changing it as users and their file systems do."""

import json
import os
import shutil
from pathlib import Path

from helpers import write


def snapshot(folder):
    """Every file, link and folder outside Snakemake's own, with its content and time."""
    found = {}
    for path in Path(folder).rglob("*"):
        if ".snakemake" in path.parts:
            continue
        if path.is_symlink():
            found[path] = path.readlink()
        else:
            found[path] = (path.read_bytes(), path.stat().st_mtime_ns) if path.is_file() else None
    return found


def finished(folder):
    """When each job was last computed."""
    return {path: path.stat().st_mtime_ns for path in folder.glob("cache/*/*/provenance.json")}


def computed_since(before, folder):
    return sorted(path.parts[-3] for path, _ in finished(folder).items() - before.items())


def chunk_of(store):
    return next(path for path in (store / "features/c").rglob("*") if path.is_file())


def damage(path):
    """Change one byte, and neither the size nor the modification time. Gives the old bytes."""
    content, stat = path.read_bytes(), path.stat()
    path.write_bytes(bytes([content[0] ^ 1]) + content[1:])
    os.utime(path, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    return content


def edit_json(path, change):
    value = json.loads(path.read_bytes())
    change(value)
    path.write_text(json.dumps(value))


def as_first_release(results):
    """Remove from results/NAME the records that version 0.1 did not keep."""
    state = results / ".phonotrace"
    shutil.rmtree(state / "records")
    (state / "links.json").unlink()
    (state / "stores.json").unlink()


def with_startup_code(folder, code):
    """The environment in which every Python process first runs `code`."""
    write(folder / "sitecustomize.py", code)
    return {"PYTHONPATH": str(folder)}
