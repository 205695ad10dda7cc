"""One run of `symneural train`: its flags resolved, its rows, its steps and its scores."""
