"""Results as tables in a notebook."""

from html import escape
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd


def as_html(caption: str, table: pd.DataFrame) -> str:
    """The classes keep a notebook from taking a name with $ for mathematics."""
    cells = table.to_html(index=False, na_rep="", float_format="{:.4g}".format, justify="left", border=0)
    return f'<div class="tex2jax_ignore mathjax_ignore"><p>{escape(caption)}</p>{cells}</div>'
