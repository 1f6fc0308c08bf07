"""Which model should I use, and how well will it really do on new data?"""
