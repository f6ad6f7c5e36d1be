"""The SQLite project file and its cache."""
