"""One self-contained page of results, and figures fit for a paper."""
