"""Help for plugin authors: a new package to start from, and a check of the installation."""
