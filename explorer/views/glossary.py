"""The words that a newcomer meets, each with a definition that needs no other."""

DEFINITIONS = {
    "concept": "A visual pattern, such as a wheel or open sky, that a method finds in the model. "
    "Its score says how much of it an image holds.",
    "logit": "The model's raw output for a class, before it is turned into a probability. "
    "The higher it is, the more the model favours that class.",
    "surrogate": "What the explanation alone would predict: for each class, its concepts' signed "
    "contributions plus the bias. A faithful surrogate matches the model.",
    "Sobol indices": "Each concept's share of how much the class's logit varies when concepts "
    "are dimmed at random. They have no sign, and add up to 1.",
    "signed contribution": "A concept's bar: its score times its importance.",
    "importance": "What one unit of a concept's score adds to a class's logit.",
    "reliance": "A concept's mean contribution to a class, beyond what it gives every class.",
    "K": "How many concepts a method may use for each class.",
    "bias": "The part of a class's logit that is the same for every image.",
    "held-out": "Kept out of training, so that neither the model nor the method has seen it.",
}
