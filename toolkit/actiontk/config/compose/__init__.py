"""Composing a config: recipes, the default for a user's clips, and which parts work together."""
