"""The recipe `reasons`: cut a text into phrases, read each one alone, and add up their evidence."""
