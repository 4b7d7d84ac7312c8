"""PATH, colors and trays, and user-mode paging: experiments on the policies in refimpl/vm/paging."""
