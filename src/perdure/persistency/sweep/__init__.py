"""Many generated programs through several engines, here or on a cluster."""
