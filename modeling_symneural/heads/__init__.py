"""What the heads of all methods share: their interface, the labels, and the parts of their losses."""
