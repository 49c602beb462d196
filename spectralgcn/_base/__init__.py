"""What every layer needs: array types, checks of arguments, errors and threads."""
