"""Other people's programs: finding, installing and running them."""
