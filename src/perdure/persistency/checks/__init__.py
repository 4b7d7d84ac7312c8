"""Evidence for claims about the persistency models."""
