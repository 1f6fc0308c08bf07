"""The numbers behind the plots, gathered as JSON values whose size doesn't grow with the table."""
