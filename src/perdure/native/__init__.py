"""The C of refimpl/, always as its sources now are, with bindings generated from its headers."""
