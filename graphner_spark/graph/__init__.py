"""The trigram k-NN graph. Each function here works on one block of vertices; `spark/` moves blocks between them."""
