"""DuckDB, kept offline and within bounds. It reads event tables and writes Parquet."""

import duckdb


def connect(spill_folder: str, memory_mb: int) -> duckdb.DuckDBPyConnection:
    database = duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "memory_limit": f"{max(256, memory_mb // 2)}MB",
            "temp_directory": spill_folder,
        }
    )
    database.execute("set enable_progress_bar = false")
    return database
