"""Internal. The one circuit model and the one gate table, with the analyses and rewrites that no engine owns."""
