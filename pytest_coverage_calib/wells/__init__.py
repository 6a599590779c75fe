"""Users' own models: their twins, and their real heads."""
