"""The checker's reports, as `aclshim run` and the pytest plugin read them."""
