"""From next-token probabilities to replies. Knows a step protocol, not the model."""
