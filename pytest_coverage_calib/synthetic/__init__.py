"""Data with a known truth: noise, weather, heads, polynomials and twins of real models."""
