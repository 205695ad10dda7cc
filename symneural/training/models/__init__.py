"""Make a model and its tokenizer from a preset, a checkpoint or an encoder."""
