"""What a user describes: the arm, the tool, the part, the table and the known obstacles."""
