"""Apply a plan to the file system atomically, with backups and crash recovery."""
