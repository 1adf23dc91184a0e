"""The public functions, and the only place where the stages are wired together."""
