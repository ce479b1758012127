"""What `recrawl status` and `recrawl why` tell, in the terminal and in the browser."""
