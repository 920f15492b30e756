"""Publishing a run, and deleting what no run needs."""
