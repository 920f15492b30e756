"""Every use case, behind `Books`. Nothing here prints, prompts or exits."""
