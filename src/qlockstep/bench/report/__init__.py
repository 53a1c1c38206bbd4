"""The table, the plots and the page that sum up records."""
