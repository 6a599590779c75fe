"""One result, rendered as terminal text, JSON, Markdown, HTML and plots."""
