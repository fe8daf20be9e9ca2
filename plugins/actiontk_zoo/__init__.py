"""The built-in components. They reach the core through entry points, like any other plugin."""
