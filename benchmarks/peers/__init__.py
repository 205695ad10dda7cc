"""The systems that symneural is set beside."""
