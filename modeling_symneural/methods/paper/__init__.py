"""The model of Hu, Kong and Tu (2023), as it was published."""
