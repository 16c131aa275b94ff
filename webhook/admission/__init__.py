"""What happens when a Pod or Job is created. Start at pipeline/, then mutations/."""
