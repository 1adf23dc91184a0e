"""Plain twins of the fast code, written from the papers. They import nothing of smds_cli."""
