"""The recipe `values`: one span for each label, as slots have."""
