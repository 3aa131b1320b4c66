"""Runs in a kernel whose notebook is now in another folder."""

import importlib
import os
import sys
import types


def rebase(path: object, old: str, new: str) -> object:
    if old and isinstance(path, str) and os.path.join(path, "").startswith(os.path.join(old, "")):
        return new + path[len(old) :]
    return path


def working_folder(otherwise: str) -> str:
    """A move to another disk deletes the working folder, and only Linux still knows its name."""
    try:
        return os.getcwd()
    except OSError:
        link = "/proc/self/cwd"
        return os.readlink(link).rpartition(" (deleted)")[0] if os.path.islink(link) else otherwise


def move(old: str, new: str, root: str, old_top: str, new_top: str, followed: bool) -> None:
    """Goes from the folder old, in the workspace root, to new. All under old_top has moved to new_top."""
    if not followed:
        here = working_folder(old)
        if here == old or rebase(here, root, "") != here:  # outside it, a cell has named a fixed place
            os.chdir(os.path.join(new, os.path.relpath(here, old)))
    sys.path[:] = [new if entry == old else str(rebase(entry, old_top, new_top)) for entry in sys.path]
    for module in list(sys.modules.values()):
        folders = vars(module).get("__path__") if type(module) is types.ModuleType else None
        if isinstance(folders, list):  # a package imports its parts from these when they are first used
            folders[:] = [rebase(folder, old_top, new_top) for folder in folders]
    sys.path_importer_cache.clear()
    importlib.invalidate_caches()
