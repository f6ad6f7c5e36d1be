"""Every analysis, described once as charts and tables for the window, the report and `gemv table`."""
