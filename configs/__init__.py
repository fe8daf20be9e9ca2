"""The packaged configs. They are read as files, and never imported."""
