"""User studies: their design, frozen stimuli, participant app, answers and analysis."""
