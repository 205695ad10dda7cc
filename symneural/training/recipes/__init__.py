"""What a run chooses from its data: the loss, the start of the parser and the head, and its length."""
