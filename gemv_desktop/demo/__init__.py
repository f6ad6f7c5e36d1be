"""The demo: stories, and a virtual brain whose selectivities are word lists that no language model sees."""
