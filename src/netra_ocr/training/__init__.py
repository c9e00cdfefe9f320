"""Recipe-driven training on synthetic data, built on the Hugging Face Trainer."""
