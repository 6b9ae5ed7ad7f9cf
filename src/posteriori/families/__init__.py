"""The models, with one folder for each family. No family imports another.

Each folder has its recipes (the options, and what is gathered), its likelihoods with their reasons
and export, and its candidates for `AutoBayes`. `naive` is the easiest to read first. The modules
here serve several families: `binning`, `marginals`, `information` and `separators`. `growth` is how
their plans take rows that have outgrown them, with `outer_cuts` and `outer_bins`.
"""
