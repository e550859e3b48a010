"""Ways through a model space. They know nothing of families or priors."""
