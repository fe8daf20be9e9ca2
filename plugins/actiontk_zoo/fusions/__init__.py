"""Strategies that combine the scores of several streams."""
