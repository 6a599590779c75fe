"""The process that the user started, which keeps the files and prints."""
