"""A lock between processes, also on the cluster file systems that have no `flock`."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from filelock import FileLock, SoftFileLease


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Wait for the lock named by `path`, and hold it. A thread may take the same lock again."""
    with ExitStack() as stack:
        try:
            stack.enter_context(FileLock(path, is_singleton=True))
        except OSError:
            # A lease is a file that its holder keeps renewing, so a killed job's runs out.
            stack.enter_context(SoftFileLease(f"{path}.lease", is_singleton=True))
        yield
