(newline)
