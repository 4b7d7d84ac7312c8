"""Evidence for claims about HOPS."""
