"""The classifiers that the papers compare with."""
