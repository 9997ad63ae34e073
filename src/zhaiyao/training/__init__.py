"""Training: one loop for every network, with its optimizer, schedule, validation and diagnosis."""
