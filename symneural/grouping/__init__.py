"""Group the phrases behind a label. `themes`, `mine` and the report all count these groups."""
