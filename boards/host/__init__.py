"""The host's work: programming a board, and driving it through the link (docs/link.md)."""
