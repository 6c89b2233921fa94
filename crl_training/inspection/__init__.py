"""What an agent's concepts hold, and where it reads."""
