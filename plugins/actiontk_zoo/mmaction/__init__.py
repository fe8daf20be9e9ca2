"""What is needed to use the checkpoints of MMAction2 and PYSKL."""
