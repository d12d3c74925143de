"""What any part may use: errors, progress, folders, workers and images."""
