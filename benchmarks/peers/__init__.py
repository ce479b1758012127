"""What recrawl is measured against. Each reads urls.txt in the current directory."""
