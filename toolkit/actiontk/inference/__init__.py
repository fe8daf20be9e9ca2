"""Using a trained model: prediction, timelines, export and import."""
