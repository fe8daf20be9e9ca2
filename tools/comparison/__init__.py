"""The parts of compare_mmaction2.py."""
