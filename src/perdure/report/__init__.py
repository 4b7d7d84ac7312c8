"""Results as tables, plots, JSON and pages. Nothing here knows a subject."""
