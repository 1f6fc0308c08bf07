"""The procedure, its held-out predictions, the choice made from them, and the model that results."""
