"""Text, plots and a page, all made from two JSON values: a result and its evidence. Nothing here fits.

Import the module that you need: only `plots` and `figures` load matplotlib.
"""
