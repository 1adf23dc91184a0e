"""What reading the named logs gave, beside the facts in the store."""

from collections import Counter
from dataclasses import dataclass, field

from smds_cli.store.logs import SeenFile


@dataclass
class Ingested:
    new_lines: int = 0
    missed: list[str] = field(default_factory=list)  # what the user is yet to be told
    files: dict[str, SeenFile] = field(default_factory=dict)
    sequence_files: list[bytes] = field(default_factory=list)  # SPMF, which is not stored
    examples: dict[str, Counter[str]] = field(default_factory=dict)
