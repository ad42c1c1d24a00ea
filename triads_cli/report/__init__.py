"""Tables in; charts, CSV files and the offline page out."""
