"""What every subject's checks are made of, and the checks that need only TLC, Alloy or Coq."""
