"""The six steps: read the project, call the science, write the project. Importing any of it never loads torch."""
