"""Tells the user's code and files from those of libraries and of the system."""

from __future__ import annotations

import functools
import os
import sys
import types
from typing import Any, Mapping

# How the paths start that libraries use for ends of their own. Any other file of the system may be the user's data.
_SYSTEM = tuple(
    folder + name
    for folder, names in {
        "/usr/": "lib local/lib",
        "/usr/share/": "ca-certificates fonts locale matplotlib python zoneinfo",
        "/usr/local/share/": "fonts jupyter",
        "/etc/": "fonts ipython jupyter localtime matplotlibrc mime.types os-release pki python ssl timezone",
        "/dev/shm/": "joblib_memmapping_folder_ pym- sem.",
    }.items()
    for name in names.split()
)
_SETTINGS = (".config/matplotlib", ".ipython", ".matplotlib", ".cache/matplotlib", ".fonts")  # in the user's home
_INSTALLED = {"site-packages", "dist-packages", "__pycache__"}


@functools.lru_cache(maxsize=None)
def _foreign_folders() -> tuple[str, ...]:
    home = os.path.expanduser("~")
    folders = [os.path.dirname(os.__file__), os.path.join(sys.prefix, "share"), os.path.join(sys.prefix, "etc")]
    folders += (
        [os.path.dirname(os.path.dirname(sys.modules["IPython"].__file__ or ""))] if "IPython" in sys.modules else []
    )
    folders += [os.path.join(home, name) for name in _SETTINGS]
    folders += _TARGETS
    return _SYSTEM + tuple(os.path.join(folder, "") for folder in folders)


def _is_installers(folder: str) -> bool:
    """Whether packages were installed into a folder, as by pip's --target, and the user does not work in it."""
    try:
        inside = os.path.join(os.getcwd(), "").startswith(os.path.join(folder, ""))
        return not inside and any(entry.endswith(".dist-info") for entry in os.listdir(folder))
    except OSError:
        return False


# Found now, as once the hooks are in place a listing calls is_foreign.
_TARGETS = list(filter(_is_installers, map(os.path.abspath, os.environ.get("PYTHONPATH", "").split(os.pathsep))))


def working_folder() -> str:
    try:
        return os.getcwd()
    except OSError:
        return ""


_PROJECT = os.path.join(working_folder(), "")  # the folder that the kernel starts in


@functools.lru_cache(maxsize=None)
def _foreign_inside(project: str) -> tuple[str, ...]:
    return tuple(folder for folder in _foreign_folders() if not project.startswith(folder))


def is_volatile(path: str) -> bool:
    """Whether an absolute path has no lasting content."""
    return path.startswith(("/proc/", "/sys/", "/dev/")) and not path.startswith("/dev/shm/")


def is_foreign(path: str) -> bool:
    """Whether an absolute path belongs to Python, to an installed package or to the system."""
    folders = _foreign_folders()
    if path.startswith(_PROJECT):  # which is the user's wherever it lies, as in /dev/shm
        folders = _foreign_inside(_PROJECT)
    path += os.sep
    return is_volatile(path) or path.startswith(folders) or not _INSTALLED.isdisjoint(path.split(os.sep))


def members(owner: Any) -> Mapping[str, Any]:
    """The attributes of a module or a class. Unlike vars(), it does not make a lazy module load."""
    for kind in (types.ModuleType, type):
        if issubclass(type(owner), kind):
            found: Mapping[str, Any] = vars(kind)["__dict__"].__get__(owner)
            return found
    return {}


def loaded(module_name: str) -> Any:
    """An imported module, or None if it is missing or would load when it is touched."""
    module = sys.modules.get(module_name)
    return module if type(module).__getattribute__ is types.ModuleType.__getattribute__ else None


def file_of(module: Any) -> str:
    path = members(module).get("__file__")
    return path if isinstance(path, str) else ""


def is_local(module_name: Any) -> bool:
    """Whether a module is the user's own file."""
    return isinstance(module_name, str) and _is_local_file(file_of(sys.modules.get(module_name)))


@functools.lru_cache(maxsize=None)
def _is_local_file(path: str) -> bool:
    return path.endswith(".py") and not is_foreign(os.path.abspath(path))


@functools.lru_cache(maxsize=None)
def is_standard(library: str) -> bool:
    """Whether a top-level module comes with Python, or holds the types of Cython's or pybind11's runtime."""
    if library.startswith(("_cython_", "_cyutility", "pybind11_builtins")):
        return True
    path = file_of(sys.modules.get(library))
    folders = os.path.dirname(os.__file__), os.path.join(sys.base_exec_prefix, "DLLs")
    inside = path.startswith(folders) or "lib-dynload" in path
    return library in sys.builtin_module_names or (inside and _INSTALLED.isdisjoint(path.split(os.sep)))


def is_users(module_name: Any) -> bool:
    return module_name == "__main__" or is_local(module_name)


def library_of(module_name: Any) -> str:
    return module_name.partition(".")[0] if isinstance(module_name, str) else ""


def module_of(kind: type) -> str:
    name = type.__getattribute__(kind, "__module__")
    return name if isinstance(name, str) else ""
