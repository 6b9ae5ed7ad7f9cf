"""Statistics in, frozen model out. Smoothing, shrinkage and priors enter only here."""
