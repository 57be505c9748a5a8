"""SURF Explorer: how faithful are concept-based explanations to the model they explain?"""

__version__ = "0.1.0"
