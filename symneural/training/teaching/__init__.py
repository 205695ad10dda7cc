"""Learn from another classifier's answers."""
