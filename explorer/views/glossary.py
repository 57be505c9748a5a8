"""The words that a newcomer meets, each with a definition that needs no other."""

DEFINITIONS = {
    "concept": "A visual pattern, such as a wheel or open sky, that a method finds in the model. "
    "A card gives each a colour, example patches, a region and a bar.",
    "logit": "The model's raw score for a class, before scores are turned into probabilities. "
    "The higher it is, the more the model favours that class.",
    "surrogate": "What the explanation alone would predict: for each class, its concepts' signed "
    "contributions plus the bias. A faithful surrogate matches the model.",
    "Sobol indices": "Each concept's share of how much the class's score varies when concepts "
    "are dimmed at random. They have no sign, and add up to 1.",
    "signed contribution": "What a concept adds to the class's score, or takes from it.",
    "K": "How many concepts a method may use for each class.",
    "bias": "The part of a class's score that is the same for every image.",
    "held-out": "Kept out of training, so that neither the model nor the method has seen it.",
}
