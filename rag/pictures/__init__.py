"""Figures and other pictures. They are found in the original file when they are asked for."""
