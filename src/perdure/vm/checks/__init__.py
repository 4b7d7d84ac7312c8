"""Evidence for claims about the C models of DVM and paging."""
