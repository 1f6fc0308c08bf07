"""From a Table and the roles of its columns to its usable rows."""
