"""Runs the body, and takes down what it records."""
