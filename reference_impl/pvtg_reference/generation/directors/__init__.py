"""What the language model is asked: to inspect frames, to plan and to judge."""
