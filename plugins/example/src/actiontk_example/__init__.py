"""A plugin for actiontk. Keep this file free of imports, so that each component loads on its own."""
