"""Experiments on the policies in refimpl/vm/paging: PATH, trays and user-mode paging."""
