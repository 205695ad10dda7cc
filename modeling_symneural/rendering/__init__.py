"""Show explanations and scores. Users' text stays text in every form."""
