"""How good a bot is, beside baselines."""
