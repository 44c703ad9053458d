"""`Store.learn`: a language model proposes facts, and code checks, dates and files them."""
