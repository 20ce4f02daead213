"""What the change between two commits does to findings, and the report of that."""
