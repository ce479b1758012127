"""The network of sites: which pages make a site, and how many links lead from one to another."""
