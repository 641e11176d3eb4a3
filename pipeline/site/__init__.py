"""`piplake publish`: a static site with a page for each package and each signature."""
