"""The functions that the command line calls, and the steps that they share."""
