"""What the vendor's compiler does beyond C++. Needs only the standard library."""
