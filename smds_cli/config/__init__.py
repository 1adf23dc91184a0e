"""Settings: their types, defaults and descriptions, and how layers of them combine."""
