"""Whose code a file is: Python's, an installed package's, the plugin's, or else the project's."""

import os
import sys

OWN_PACKAGE = __name__.partition(".")[0]
OWN_FOLDER = f"{__file__[: __file__.rindex(OWN_PACKAGE)]}{OWN_PACKAGE}{os.sep}"
# These keep nothing that they read for a test, and importing them changes no result.
STATELESS = frozenset(
    {*sys.stdlib_module_names, OWN_PACKAGE, "numpy", "pandas", "pastas", "scipy", "matplotlib"}
    | {"pytest", "_pytest", "pluggy", "xdist", "execnet"}
)

_SITE_PACKAGES, _DIST_PACKAGES = f"{os.sep}site-packages{os.sep}", f"{os.sep}dist-packages{os.sep}"
# Not from sysconfig, which imports and reads on first use. Windows keeps the compiled modules apart.
_STANDARD_LIBRARY = (os.__file__.rpartition(os.sep)[0] + os.sep, f"{sys.base_prefix}{os.sep}DLLs{os.sep}")


def is_standard(file: str) -> bool:
    return file.startswith((*_STANDARD_LIBRARY, "<frozen ")) and not is_in_package(file)


def is_installed(file: str) -> bool:
    """On text, since it is asked of every imported module."""
    return is_in_package(file) or file.startswith(_STANDARD_LIBRARY)


def is_in_package(file: str) -> bool:
    return _SITE_PACKAGES in file or _DIST_PACKAGES in file
