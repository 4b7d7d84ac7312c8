"""Claims: what Perdure says is true, and the evidence for it."""
