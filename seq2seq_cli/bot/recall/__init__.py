"""How a conversation bot finds and ranks the replies that it remembers."""
