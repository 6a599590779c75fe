"""From a table of replicates to a ruling."""
