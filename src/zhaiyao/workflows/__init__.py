"""What a user asks for, from start to finish. Each command calls one function here."""
