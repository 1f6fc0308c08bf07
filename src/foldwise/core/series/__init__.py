"""Series on a regular step, and what was known of them at any origin."""
