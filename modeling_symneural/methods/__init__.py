"""A folder for each way to classify. `method_table` names them, and none imports another."""
