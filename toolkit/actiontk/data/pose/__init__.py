"""What all skeleton formats share: from detections to tracks, and from tracks to a ``Skeleton``."""
