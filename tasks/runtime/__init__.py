"""What the tasks need from Luigi and from the operating system."""
