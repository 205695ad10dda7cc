"""Save models and checkpoints whole, resume from them, and upload them."""
