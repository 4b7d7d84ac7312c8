"""Virtual memory: devirtualized memory, and the paging policies built on its C model."""
