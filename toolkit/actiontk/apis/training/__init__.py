"""The steps of ``train``: finding the run, planning its parts, their jobs, and the result."""
