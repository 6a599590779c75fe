"""Make a copy of a model keep the window that it was solved over."""

import numpy as np
import pandas as pd

TICK = pd.Timedelta(seconds=1)


def pad_to_window(heads: pd.Series, tmin: pd.Timestamp, tmax: pd.Timestamp, simulation: pd.Series) -> pd.Series:
    """The heads, and a value just outside each end of the window that they do not reach.

    Pastas shrinks a window to the series that it has. That moves the warm-up, a ChangeModel's transition and the
    grid that picks the heads. A solve over the window never reads the added values; for one over a wider window,
    they are the simulation plus the noise of the nearest head.
    """

    def beside(position: int, time: pd.Timestamp) -> pd.Series:
        wanted = pd.DatetimeIndex([heads.index[position], time]).as_unit("ns")
        at_head, at_time = np.interp(wanted.asi8, simulation.index.as_unit("ns").asi8, simulation.to_numpy())
        return pd.Series(heads.iloc[position] + at_time - at_head, wanted[1:], name=heads.name)

    before = [beside(0, tmin - TICK)] if tmin < heads.index[0] else []
    after = [beside(-1, tmax + TICK)] if tmax > heads.index[-1] else []
    return pd.concat([*before, heads, *after]) if before or after else heads
