"""Where the crawler-user-agents package keeps its list.

It is not imported: that reads the list in the locale's encoding, which fails under some crons.
"""

import importlib.util
from pathlib import Path


def list_path() -> Path:
    package = importlib.util.find_spec("crawleruseragents")
    return Path(str(package and package.origin)).with_name("crawler-user-agents.json")
