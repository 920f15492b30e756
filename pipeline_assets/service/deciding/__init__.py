"""Recording what people decide: answers, totals from paper, fixes and aliases."""
