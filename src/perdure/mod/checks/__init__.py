"""Evidence for claims about the MOD library."""
