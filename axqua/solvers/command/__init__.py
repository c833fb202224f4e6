"""Any other solver: a program that reads `request.json` and writes `response.csv`."""
