"""Read what a table says of its rows: their labels, their spans, and what is left unknown."""
