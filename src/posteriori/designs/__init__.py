"""What a model chooses from its first rows and then keeps, since it lays out the statistics."""
