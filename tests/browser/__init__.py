"""A package, so that its tests share one browser, which closes after the last of them."""
