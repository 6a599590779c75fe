"""From a judged table to figures, sentences, frames and plot data."""
