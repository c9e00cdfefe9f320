"""Fine-tuning of a checkpoint on a user's labeled lines."""
