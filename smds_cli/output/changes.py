"""Changes as files."""

from smds_cli.output.tables import as_csv, as_json, spelled
from smds_cli.results.changes import ChangesResult

FIGURES = "before after share_before share_after visitors_before visitors_after p_value"


def change_files(result: ChangesResult) -> dict[str, bytes]:
    rows = (
        (
            item.id,
            item.change,
            spelled(item.steps),
            *(getattr(item, name) for name in FIGURES.split()),
        )
        for item in result.changes
    )
    return {
        "changes.json": as_json(result),
        "changes.csv": as_csv(f"id change journey {FIGURES}", rows),
    }
