"""What a run stores: checkpoints, the work directory and results."""
