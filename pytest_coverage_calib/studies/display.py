"""Results for their user: as tables in a notebook, and as files."""

import os
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING

from ..engine.storage.files import write_report
from ..values import CalibError

if TYPE_CHECKING:
    import pandas as pd


def write_for_user(path: str | os.PathLike[str], text: str) -> None:
    try:
        write_report(Path(path).expanduser(), text)
    except OSError as error:
        remedy = "Close it in other programs" if isinstance(error, PermissionError) else "Make room for it"
        raise CalibError(
            f"{path} cannot be written: {error.strerror}. Any old file is unchanged. {remedy}, or choose another path."
        ) from None


def as_html(caption: str, table: pd.DataFrame) -> str:
    """The classes keep a notebook from taking a name with $ for mathematics."""
    cells = table.to_html(index=False, na_rep="", float_format="{:.4g}".format, justify="left", border=0)
    return f'<div class="tex2jax_ignore mathjax_ignore"><p>{escape(caption)}</p>{cells}</div>'
