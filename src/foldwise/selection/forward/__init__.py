"""Forward selection: a model chooses its predictors in each training set, on folds of that set alone."""
