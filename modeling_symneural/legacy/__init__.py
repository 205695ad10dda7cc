"""What only checkpoints of older formats need, so that they give their results and can be trained further.

Format version 2 has the objective "conditional", and phrasing by lists of words. Version 3 has the objective "reasons"
on Fast-R2D2, with evidence for each word. No new model uses either, and only `hub.old_formats` leads here.
"""
