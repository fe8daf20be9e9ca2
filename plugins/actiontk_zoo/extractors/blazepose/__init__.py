"""Skeletons from video, with Google's BlazePose models on LiteRT."""
