"""Parts that the packaged configs share."""
