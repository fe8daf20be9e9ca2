"""Tools for the authors of plugins, and for checking an installation."""
