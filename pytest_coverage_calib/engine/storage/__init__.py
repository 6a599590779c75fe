"""Journals, baseline files, and what a result depends on."""
