"""Frame samplers, and transforms of video and of skeletons."""
