"""From the data flags to a task, and to the rows that a model takes."""
