"""Reading, checking and writing configs."""
