"""Formulas with random effects. GPBoost, which the extra `mixed` installs, maximises their likelihood."""
