"""From sources to batches: extractors' results, the clip cache and the data loader."""
