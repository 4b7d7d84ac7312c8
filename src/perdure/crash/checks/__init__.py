"""The checks behind the crash checker's own claims."""
