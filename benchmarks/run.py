"""Print the tables of docs/performance.md.

python benchmarks/run.py [rivals] [error_rates] [overheads] [scaling] [network] [reuse] [stale_risk]
"""

import logging
import sys
import warnings
from importlib import import_module
from pathlib import Path

PARTS = ("rivals", "error_rates", "overheads", "scaling", "network", "reuse", "stale_risk")

if __name__ == "__main__":
    sys.path.append(str(Path(__file__).parents[1] / "fixtures"))
    logging.getLogger("pastas").setLevel(logging.ERROR)
    warnings.simplefilter("ignore")
    for part in sys.argv[1:] or PARTS:
        import_module(part).run()
