"""How `Vectors`, `Bits` and `Matrix` answer questions: by tiles of distances."""
