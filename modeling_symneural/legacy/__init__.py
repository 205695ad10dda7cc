"""What only checkpoints of format version 2 need: the objective "conditional", and phrasing by lists of words.

No new model uses it. It stays so that those checkpoints give their results, and can be trained further.
"""
