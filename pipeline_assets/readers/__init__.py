"""From a file to text records with line numbers, and from text to values. Knows no database and no business."""
