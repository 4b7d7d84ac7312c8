"""HOPS, the hardware design of Haria (2019), chapter 3."""
