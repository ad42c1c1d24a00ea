"""Users' files in; clean tables and their ledger out."""
