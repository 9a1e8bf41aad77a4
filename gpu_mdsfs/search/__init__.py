"""Forward, backward and floating searches over groups. Knows no classifier and no device."""
