"""What is put in front of the model: automatic recall and the brief."""
