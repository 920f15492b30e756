"""Writing the first files of a new home or a new business."""
